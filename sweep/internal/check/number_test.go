package check

import "testing"

func TestTheNumberThatAnAnswerGives(t *testing.T) {
	for want, answers := range map[string][]string{
		"7250": {
			`\boxed{7{,}250}`, `$7,\!250$`, `\(7\,250\)`, `7 {,} 250`, `7\ 250`, `7~250`, "7 250 kr", "7\u202f250",
			"7\u00a0250 €", "7'250", "7,250kg", "７２５０", "٧٢٥٠", "৭২৫০", `\boxed{\$7{,}250.00}`, `\num{7250}`,
			`7.25 \times 10^{3}`, "7.25×10³", "7.25 thousand", `\\boxed{7{,}250}`,
			`\boxed{\text{7,250}}`, `\boxed{7250`,
		},
		"-6": {
			`\boxed{-\$6}`, `\boxed{\$-6}`, `\boxed{ - 6 }`, `-\,6`, "−6",
			"It is –6.", "-€6", "- Total: -USD 6", "-US$6",
			"**-$6**", "-**6**", "x = - 6", "negative 6", "It is minus 6 degrees", "#### -6", `$-\frac{12}{2}$`,
			`\boxed{\text{-}6}`, `-6^\circ C`, `-\text{\$}6`, "The answer is -$6 over 2 days.", `\boxed{-\$ 6}`, "− 6",
		},
		"18": {
			`\boxed{18} dollars over 2 days`, `\boxed{5} no: \boxed{18}, in \boxed{}`, `\boxed{18 \text{ cm}^2}`,
			`\boxed{x = 18} for 2`, `\boxed{9 \times 2 = 18}`, `\fbox{18} of 20`,
			`\boxed{\textbf{18}}.`, `\boxed 18 in 2`,
			"#### 18\nThat took 2 steps.", "####18 dollars over 2 days",
			"#### 2. Sum\nIt is 18", "<answer>18</answer> 2",
			"<answer>Over 2 days she makes 18</answer>", "She makes **$18** over 2 days.", "It is __18__ in 2 days",
			"The total is **18 dollars**. That covers 2 days.", "**18**\n\nAs 16 - 7 = 9, at $2 each.",
			"**Step 1:** she has **9** eggs, so she makes 18", "She has **9** eggs. She sells them for 18.",
			"The answer is 18, over 2 days.", "**Final Answer:** $18\nConfidence: 95%", "## Answer\n18 in 2 days",
			"The answer is 9 * 2 = 18 in 2 days", "The answer is 20 - 2 = 18.", "The answer is 18 (16 - 7 = 9 eggs).",
			"The answer is 5. Wait, it is 18.", "The answer is not 5 but 18", "Answer: 16 - 7 = 9 eggs.\nShe makes 18.",
			"Answer:\n1. Add.\n2. It is 18", "Answer:\n- 18", `{"answer": 18, "steps": 2}`, "答案是18，共2天",
			"18 m²", "18 cm^2", "18 m2", `18^{\circ}`, "18%", `18\%`, "18th", "x_1 = 18", "Day 2 - 18", "20 minus 18",
			"The answer to question 3 is 18 (of 20)", "Answer: 18\nBecause 9 * 2 = 18 in 1 day",
			"#### 18\n\n#### Why\n9 * 2 = 18 in 1 day", "Step 1: the answer is 9. Step 2: doubling gives 18.",
			"**10** apples and **8** pears, 18 in all", "**Total: 18 dollars over 2 days**", "18 dollars.[1]",
			"18.00 (to 2 decimal places)", "18x faster",
		},
		"0.75":    {`\frac{3}{4}`, `\boxed{\dfrac34}`, "3/4", "¾", ".75", "The answer is 3/4 = 0.75"},
		"2.5":     {`2\frac{1}{2}`, "2 1/2 cups", "2½"},
		"3.33":    {`\boxed{\frac{10}{3} \approx 3.33}`},
		"100000":  {"1,00,000", "100_000", "10万"},
		"1500000": {"$1.5 million"},
		"": {
			`\sqrt{4}`, "√4", "sqrt(4)", `3\sqrt{2}`, `\boxed{4\pi}`, "4π",
			`\frac{\pi}{4}`, `\frac{x+1}{4}`, "2^{4}", "2⁴",
			`\binom{9}{4}`, `0.\overline{4}`, "3:45", "3,5", "1.234,56", "1.2.4",
			"3/4/2020", "2 + 4", "4x", "x^4", "1/0",
			`\boxed{3, 4}`, `\boxed{(3,4)}`, `\boxed{3 \pm 4}`, `4 gives \boxed{\text{none}}`, "The answer is 3 or 4.",
			"The answer is 3-4", `\boxed{2 \text{ hours } 30 \text{ minutes}}`, `\boxed{3\sqrt{2}}`, "2x + 4",
		},
	} {
		for _, answer := range answers {
			got := ""
			if number := finalNumber(answer); number != nil {
				got = spellNumber(number)
			}
			if got != want {
				t.Errorf("%q: got %q, want %q", answer, got, want)
			}
		}
	}
	expect(t, Check{Kind: "number", Value: "4"}, `\frac{3}{4}`, false)
}
