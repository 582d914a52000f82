package loop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const maxReportedTokens = 1 << 40

// reportedUsage is one request's usage as a command agent gives it: under our names, or as its provider's SDK returned it.
type reportedUsage struct {
	Usage
	Input  *int `json:"input_tokens"`
	Output *int `json:"output_tokens"`

	// Anthropic counts these outside input_tokens.
	CacheReadInput     int `json:"cache_read_input_tokens"`
	CacheCreationInput int `json:"cache_creation_input_tokens"`
	CacheCreation      struct {
		Long int `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`

	// OpenAI's Responses, and then its Chat Completions.
	InputDetails      usageDetails `json:"input_tokens_details"`
	OutputDetails     usageDetails `json:"output_tokens_details"`
	Prompt            *int         `json:"prompt_tokens"`
	Completion        *int         `json:"completion_tokens"`
	PromptDetails     usageDetails `json:"prompt_tokens_details"`
	CompletionDetails usageDetails `json:"completion_tokens_details"`
}

type usageDetails struct {
	Cached     int `json:"cached_tokens"`
	CacheWrite int `json:"cache_write_tokens"`
	Reasoning  int `json:"reasoning_tokens"`
}

func parseUsage(value json.RawMessage) ([]Usage, error) {
	if isNull(value) || compactJSON(value) == "{}" {
		return nil, nil
	}
	if value[0] != '[' {
		value = json.RawMessage("[" + string(value) + "]")
	}
	var (
		entries []reportedUsage
		keyed   []map[string]json.RawMessage
	)
	if json.Unmarshal(value, &entries) != nil || json.Unmarshal(value, &keyed) != nil || len(entries) > maxReportedEntries {
		return nil, fmt.Errorf("give an object of whole numbers, or a list of at most %d", maxReportedEntries)
	}
	usage := make([]Usage, len(entries))
	for i, entry := range entries {
		var err error
		if usage[i], err = entry.usage(); err != nil {
			return nil, err
		}
		if key := unreadCacheKey(keyed[i], 2); key != "" && usage[i].CacheRead+usage[i].CacheWrite == 0 {
			return nil, fmt.Errorf("%.50q is not read, so cached tokens would be priced as fresh; give cache_read_tokens and cache_write_tokens", key)
		}
	}
	return usage, nil
}

func (r reportedUsage) usage() (Usage, error) {
	input, output := cmp.Or(r.Input, r.Prompt), cmp.Or(r.Output, r.Completion)
	// Counts under other names must not pass for zero.
	if input == nil || output == nil {
		return Usage{}, errors.New("give both input_tokens and output_tokens, or leave usage out")
	}
	u := Usage{
		Input: *input, Output: *output,
		CacheRead:      cmp.Or(r.CacheRead, r.InputDetails.Cached, r.PromptDetails.Cached),
		CacheWrite:     cmp.Or(r.CacheWrite, r.InputDetails.CacheWrite, r.PromptDetails.CacheWrite),
		CacheWriteLong: cmp.Or(r.CacheWriteLong, r.CacheCreation.Long),
		Reasoning:      cmp.Or(r.Reasoning, r.OutputDetails.Reasoning, r.CompletionDetails.Reasoning),
	}
	counts := []int{u.Input, u.Output, u.CacheRead, u.CacheWrite, u.CacheWriteLong, u.Reasoning, r.CacheReadInput, r.CacheCreationInput}
	if slices.Min(counts) < 0 || int64(slices.Max(counts)) > maxReportedTokens {
		return u, errors.New("a count is negative or beyond belief")
	}
	// Proxies that give Anthropic's counts beside OpenAI's have already added them to the input.
	if r.Prompt == nil && u.CacheRead+u.CacheWrite == 0 {
		u.Input += r.CacheReadInput + r.CacheCreationInput
	}
	u.CacheRead, u.CacheWrite = cmp.Or(u.CacheRead, r.CacheReadInput), cmp.Or(u.CacheWrite, r.CacheCreationInput)
	if u.CacheRead > u.Input-u.CacheWrite || u.CacheWriteLong > u.CacheWrite || u.Reasoning > u.Output {
		return u, errors.New("input_tokens must include the cached tokens, and output_tokens the reasoning tokens")
	}
	return u, nil
}

// unreadCacheKey names a member that counts some cached tokens, down to a depth.
func unreadCacheKey(members map[string]json.RawMessage, depth int) string {
	for _, key := range slices.Sorted(maps.Keys(members)) {
		var (
			count float64
			inner map[string]json.RawMessage
		)
		name := strings.ToLower(key)
		if json.Unmarshal(members[key], &count) == nil && count > 0 && strings.Contains(name, "cache") && !strings.Contains(name, "miss") {
			return key
		}
		if depth > 1 && json.Unmarshal(members[key], &inner) == nil {
			if found := unreadCacheKey(inner, depth-1); found != "" {
				return key + "." + found
			}
		}
	}
	return ""
}
