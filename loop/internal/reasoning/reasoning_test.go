package reasoning

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestReasoningIsNotTheAnswer(t *testing.T) {
	const analysis = "<|channel|>analysis<|message|>Bergen?"
	for reply, want := range map[string]string{
		"<thinking>Bergen?</thinking>Oslo":                              "Oslo",
		"\n<THINK>\nBergen? ```\n</THINK>\n\nOslo":                      "Oslo",
		"<think>Bergen?</think><reflection>Bergen!</reflection> Oslo":   "Oslo",
		"<think>a <think>b</think> Bergen?</think>Oslo":                 "Oslo",
		"<reasoning>Bergen?</reasoning>\n<answer>Oslo</answer>":         "<answer>Oslo</answer>",
		"<scratchpad>Bergen?\n<answer>Oslo</answer>":                    "<answer>Oslo</answer>",
		"Hm. <thinking>Bergen?</thinking>Oslo":                          "Hm. Oslo",
		"Oslo <thinking>or Bergen?</thinking>":                          "Oslo",
		"Oslo\n<thinking>or Bergen?":                                    "Oslo",
		"<thought>Bergen?":                                              "",
		"Bergen?</think>Oslo":                                           "Oslo",
		"Bergen?\n</thinking>\nOslo":                                    "Oslo",
		"[THINK]Bergen?[/THINK]Oslo":                                    "Oslo",
		"◁think▷Bergen?◁/think▷Oslo":                                    "Oslo",
		"<seed:think>Bergen?</seed:think>Oslo":                          "Oslo",
		"<|channel>thought\nBergen?<channel|>Oslo":                      "Oslo",
		"```thinking\nBergen?\n```\nOslo":                               "Oslo",
		"analysisBergen?assistantfinalOslo":                             "Oslo",
		"Here is my thought process: Bergen? Here is my response: Oslo": "Oslo",

		`<think>Bergen?</think>{"a": "x.<think>b</think>"}`: `{"a": "x.<think>b</think>"}`,

		"<|START_THINKING|>Bergen?<|END_THINKING|><|START_RESPONSE|>Oslo<|END_RESPONSE|>":       "Oslo",
		"<|begin_of_thought|>Bergen?<|end_of_thought|><|begin_of_solution|>Oslo":                "Oslo",
		analysis + "<|end|><|start|>assistant<|channel|>final<|message|>Oslo<|return|>":         "Oslo",
		"Bergen?<|end|><|start|>assistant<|channel|>final <|constrain|>json<|message|>\"Oslo\"": `"Oslo"`,

		analysis + "<|end|>Oslo":                       "Oslo",
		`<thinking mode="deep">Bergen?</thinking>Oslo`: "Oslo",
		"Sure: <think>Bergen?</think> it is Oslo":      "Sure:  it is Oslo",
		"Bergen? Maybe </think> Oslo":                  "Oslo",
		"Oslo<think>Bergen?":                           "Oslo",
		analysis:                                       "",
	} {
		answer, reasoning := Split(reply)
		if answer != want || !strings.Contains(reasoning, "Bergen?") {
			t.Errorf("%q: got %q after %q, want %q", reply, answer, reasoning, want)
		}
		if again, _ := Split(answer); again != answer {
			t.Errorf("%q: split again, it is %q", reply, again)
		}
	}
}

func TestMarksThatAreQuotedOrTalkedAboutStay(t *testing.T) {
	for _, reply := range []string{
		" Oslo\n",
		"Close <think> with </think>.",
		"Use <thinking>...</thinking> tags.",
		"It ends at </think> and then answers.",
		"Write `<think>` first. `</think>` ends it.",
		"```xml\n<thinking>x</thinking>\n```",
		`{"text": "Hm. <think>x</think>"}`,
		"Analysis shows that it is Oslo.",
		"Return a List<Thought> here.",
		"<details>more</details>",
		"The header <|channel|>final<|message|> opens it.",
	} {
		if answer, reasoning := Split(reply); answer != reply || reasoning != "" {
			t.Errorf("%q: got %q after %q", reply, answer, reasoning)
		}
	}
}

func TestALongReplyHasFewerOfItsMarksFollowed(t *testing.T) {
	const block = "<think>a</think>"
	padding := strings.Repeat("x", maxSearchedBytes/100)
	answer, _ := Split(strings.Repeat(block, 200) + padding)
	if left := strings.Count(answer, block); left != 101 {
		t.Errorf("%d blocks are left", left)
	}
}

func FuzzSplit(f *testing.F) {
	for _, m := range slices.Concat(markups, sections) {
		f.Add(m.open + "Bergen?" + m.close + "Oslo")
	}
	f.Add("<|channel|>analysis<|message|>Bergen?<|end|><|start|>assistant<|channel|>final<|message|>Oslo<|return|>")
	f.Add("Say `<think>`. Bergen?\n</think>\n{\"a\": \"Å\"}")
	f.Fuzz(func(t *testing.T, reply string) {
		for _, split := range []func(string) (string, string){Split, SplitLeading} {
			answer, reasoning := split(reply)
			if len(answer)+len(reasoning) > len(reply) {
				t.Errorf("%q and %q are more than the reply", answer, reasoning)
			}
			if utf8.ValidString(reply) && !utf8.ValidString(answer+" "+reasoning) {
				t.Errorf("a character is cut in %q or %q", answer, reasoning)
			}
		}
	})
}
