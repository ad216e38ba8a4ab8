package words

import "testing"

func TestRepeats(t *testing.T) {
	if got := Count("to be or not to be")["be"]; got != 2 {
		t.Errorf("be: got %d, want 2", got)
	}
}

func TestLetterCase(t *testing.T) {
	if got := Count("Go go GO")["go"]; got != 3 {
		t.Errorf("go: got %d, want 3", got)
	}
}
