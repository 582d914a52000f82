package check

import "testing"

func TestTheOptionThatAnAnswerPicks(t *testing.T) {
	for want, answers := range map[string][]string{
		"B": {
			"B", "b", "**B**", "B.", "(B)", "[b]", "B)", "`B`", "Ｂ", `\boxed{B}`, `$\boxed{\text{(B)}}$`,
			`\boxed{\textbf{(B)}\ 12}`, "<answer>B</answer>", `{"answer": "B"}`,
			"ANSWER: B", "answer: b", "**Answer:** B",
			"The answer is B.", "The correct answer is (b) Oslo.",
			"The best option is **B**, not A.", "Option B", "#### B",
			"B. Oslo", "B) A city in Norway", "**B. Oslo**\n\nA is wrong.",
			"B - Oslo", "B: Oslo", "B\n\nA city in Norway.",
			"A city in Norway, so B.", "I think B is correct.", "I'd go with B", "It's B.", "It is not (A) but (B).",
			"A) Bergen: no\nB) Oslo: yes\n\nAnswer: B", "A) Bergen: no\nB) Oslo: yes\n\n**B**", "答案是B", "答案：B。",
			"The answer is A. Wait, it is B.", "The answer is a city: option B.", "Option A is wrong. Option B fits.",
			"The answer is B, a city.", "The answer is:\n\nB) Oslo", "The answer is B because A is too small.",
			"The answer is B. Answer: A is incorrect.", "Oslo (B)", "B, because it is the capital.", "B (Oslo)",
			"Option A: no.\nOption C: no.\nSo B is correct.",
			"The answer is B.\n\nOption A: too small.\nOption C: far.",
			"Answer - B", "Answer B", "B Oslo", "I believe it's (b)", "✅ B", "В",
			"The answer is _B_", "Answer: I think B",
		},
		"A": {"A", "The answer is A because it fits.", "Answer: A", "A. Bergen", "a)"},
		"": {
			"", "Oslo", "A or B", "The answer is B or C.", "Answer: A, B", `\boxed{A/B}`, "Both (A) and (B).",
			"A city in Norway.", "I don't know.", "The answer is not B.", "A) Bergen\nB) Oslo\nC) Bodø", "A\nB\nC",
			"Vitamin B helps.", "B is wrong.", "B and C",
			"The answer is Bergen.", "Neither A nor B is correct.", "Answer:\nA) Bergen\nB) Oslo",
		},
	} {
		for _, answer := range answers {
			if got := pickedOption(answer, false); got != want {
				t.Errorf("%q: got %q, want %q", answer, got, want)
			}
		}
	}
	expect(t, Check{Kind: "choice", Value: "(b)"}, "**B**", true)
	expect(t, Check{Kind: "choice", Value: "A"}, "ANSWER: C", false)
	expect(t, Check{Kind: "choice", Value: "2"}, "The answer is option 2, of 4.", true)
	expect(t, Check{Kind: "choice", Value: "2"}, "The answer is 2.5", false)
}
