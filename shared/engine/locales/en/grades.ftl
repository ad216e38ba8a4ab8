not-open-yet = the assignment is not open yet: it opens at { $time }
closed = the assignment closed at { $time }
attempts-used = no attempts are left: the limit is { $most }
score-withheld = Only the visible tests are shown for now. The hidden tests and the score will follow.

grade-title = Grade
grade-tests = Tests: { $points } of { $most }
grade-item = { $name }: { $points } of { $most }
grade-item-unscored = { $name }: not scored yet
grade-penalty = Handed in late: { $percent }% off
grade-set = Set by staff to { $score }: { $reason }
grade-changed = Changed by staff, by { $points }: { $reason }
grade-total = **Grade: { $grade } / 100**
