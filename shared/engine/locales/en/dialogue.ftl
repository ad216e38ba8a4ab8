label-terminal = The terminal:
label-exchange = The exchange, with > before the program's lines and < before the checker's:
deadlock = Timeout. The program and the checker were each waiting for the other. Flush the output after each line.
dialogue-right = The conversation went as expected.
dialogue-waits = The program should have printed { $expected } next, but it stopped and waited, probably for input.
dialogue-ended = The program should have printed { $expected } next, but it ended.
dialogue-unread = The program ended before { $typed } could be typed.
dialogue-goes-on = The program should have ended, but it went on waiting, probably for more input.
