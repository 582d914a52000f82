package archive

import (
	"strings"
	"testing"
)

func TestASnapshotOrAnotherSpellingIsNoOtherModel(t *testing.T) {
	for want, pairs := range map[bool]string{
		true: `gpt-4o>gpt-4o-2024-08-06 gpt-4o-2024-08-06>gpt-4o gpt-3.5-turbo>gpt-3.5-turbo-0125 gpt-5.6>gpt-5.6-sol
			claude-sonnet-4-0>claude-sonnet-4-20250514 claude-3-opus-latest>claude-3-opus-20240229
			anthropic/claude-sonnet-4.5>anthropic/claude-4.5-sonnet-20250929 claude-opus-4-5@20251101>claude-opus-4-5-20251101
			us.anthropic.claude-haiku-4-5-20251001-v1:0>claude-haiku-4-5-20251001 openai-gpt-4.1>gpt-4.1-2025-04-14
			gemini-2.5-pro>models/gemini-2.5-pro gemini-2.0-flash>gemini-2.0-flash-001 gemini-flash-latest>gemini-3-flash-preview
			mistral-large-latest>mistral-large-2512 llama3.3-70b>llama-3.3-70b qwen3>qwen3:latest x/m:free>x/m
			qwen3-8b>/models/Qwen3-8B.gguf command-r>command-r-08-2024`,
		false: `gemini-2.5-pro>gemini-3.1-pro-preview gpt-4o>gpt-4o-mini-2024-07-18 gpt-5>gpt-5.1 gpt-5.6-luna>gpt-5.6-sol
			gpt-4o-2024-05-13>gpt-4o-2024-08-06 claude-opus-4-5>claude-opus-5-4 claude-sonnet-4>claude-sonnet-4-5-20250929
			deepseek-reasoner>deepseek-v4-flash qwen3:8b>qwen3:32b gemini-flash-latest>gemini-2.5-flash-lite
			openrouter/auto>openai/gpt-5 gemini-2.5-pro-preview-03-25>gemini-2.5-pro`,
	} {
		for pair := range strings.FieldsSeq(pairs) {
			if id, name, _ := strings.Cut(pair, ">"); answersFor(id, name) != want {
				t.Errorf("%s: want %v; %+v, %+v", pair, want, parseModelName(id), parseModelName(name))
			}
		}
	}
	if oneSnapshot([]string{"gpt-4o", "gpt-4o-2024-08-06", "gpt-4o-2024-11-20"}) ||
		!oneSnapshot([]string{"m", "x/m-001"}) {
		t.Error("snapshots are not told apart by their dates")
	}
}
