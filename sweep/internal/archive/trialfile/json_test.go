package trialfile

import "testing"

func TestPythonsConstantsBecomeNullOutsideStringsOnly(t *testing.T) {
	got := withoutNaN(`{"NaN": [NaN,-Infinity, [ ], "\" Infinity"]}` + "\n" + `{"a":Infinity} junk NaN`)
	want := `{"NaN": [null,null, [ ], "\" Infinity"]}` + "\n" + `{"a":null} junk NaN`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}
