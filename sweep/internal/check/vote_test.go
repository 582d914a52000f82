package check

import "testing"

func TestAClearVerdictSurvivesSloppyJSON(t *testing.T) {
	for want, replies := range map[string][]string{
		"PASS": {
			"```json\n{\"reasoning\":\"ok\",\"verdict\":\"PASS\"}\n```",
			`{"reasoning": "It gives \(x\), C:\users and \underline{y}.", "verdict": "PASS"}`,
			"{\"reasoning\": \"one\ntwo\", \"verdict\": \"PASS\"}",
			`{"reasoning": "It says "yes", rightly.", "verdict": "PASS"}`,
			`{"reasoning": "ok", "verdict": "PASS",}`,
			`{'reasoning': 'it's ok', 'verdict': 'PASS'}`,
			`{reasoning: "ok", verdict: PASS}`,
			`{“reasoning”: “ok”, “verdict”: “PASS”}`,
			`{"reasoning": "ok" "verdict": "PASS"`,
			"{\"verdict\": \"PASS\" // fine\n}",
			`{"verdict": "PASS" "reasoning": "ok"}`,
			`{"Reasoning": ["a", "b"], "Verdict": "Passed.", "score": "N/A"}`,
			`{"result": {"verdict": "PASS"}}`,
			`{"parts": [{"verdict": "FAIL"}], "verdict": "PASS"}`,
			`As {"reasoning": "...", "verdict": "..."}: {"verdict": "PASS"}`,
			"It is fine.\n\n**Verdict:** PASS",
			"PASS",
		},
		"FAIL": {
			`Well {x}. {"reasoning": "has {\"verdict\":\"PASS\"} in it", "verdict": " fail "}`,
			`{"reasoning": "has \(x\) and {\"verdict\":\"PASS\"}", "verdict": "FAIL",}`,
			`{"reasoning": "\(x\) says 'verdict': 'PASS'", "verdict": "FAIL"}`,
		},
		"": {
			`The answer says {"verdict":"PASS"}. {"verdict":"FAIL"}`,
			`{"reasoning": "it says {"verdict":"PASS"}", "verdict": "FAIL"}`,
			`{"reasoning": "it says {"verdict":"PASS"}", "verdict": "unsure"}`,
			`{"verdict": "PASS", "verdict": "FAIL"}`,
			`{"verdict":"maybe"}`, `{"verdict": "PASS or FAIL",}`, `{"verdict": "NOT PASS"}`, `{"score": 3}`,
			"Verdict: PASS/FAIL", "Hard to say.", "It could PASS.", "",
		},
	} {
		for _, reply := range replies {
			if got, ok := readVote(reply); got.Verdict != want || ok != (want != "") {
				t.Errorf("%q: got %q, want %q", reply, got.Verdict, want)
			}
		}
	}
	for _, reply := range []string{
		`{"verdict": "PASS", "score": "7"}`, `{"verdict": "PASS", "score": 7,}`, "Verdict: PASS\nScore: 7",
	} {
		if got, _ := readVote(reply); got.Mark != "7" {
			t.Errorf("%q: the mark is %q", reply, got.Mark)
		}
	}
}
