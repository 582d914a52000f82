package loop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// parseUsage reads a command agent's usage: under our names, or as its provider's SDK returned it.
func parseUsage(value json.RawMessage) ([]Usage, error) {
	if isNull(value) || compactJSON(value) == "{}" {
		return nil, nil
	}
	if value[0] != '[' {
		value = json.RawMessage("[" + string(value) + "]")
	}
	var (
		entries []wire.Usage
		keyed   []map[string]json.RawMessage
	)
	if json.Unmarshal(value, &entries) != nil || json.Unmarshal(value, &keyed) != nil || len(entries) > maxReportedEntries {
		return nil, fmt.Errorf("give an object of whole numbers, or a list of at most %d", maxReportedEntries)
	}
	usage := make([]Usage, len(entries))
	for i := range entries {
		var err error
		if usage[i], err = reportedUsage(&entries[i]); err != nil {
			return nil, err
		}
		if key := unreadCacheKey(keyed[i], 2); key != "" && usage[i].CacheRead+usage[i].CacheWrite == 0 {
			return nil, fmt.Errorf("%.50q is not read, so cached tokens would be priced as fresh; give cache_read_tokens and cache_write_tokens", key)
		}
	}
	return usage, nil
}

func reportedUsage(r *wire.Usage) (Usage, error) {
	// Counts under other names must not pass for zero.
	if cmp.Or(r.Input, r.Prompt) == nil || cmp.Or(r.Output, r.Completion) == nil {
		return Usage{}, errors.New("give both input_tokens and output_tokens, or leave usage out")
	}
	u := usageOf(r.AsReported())
	if min(u.Input, u.Output, u.CacheRead, u.CacheWrite, u.CacheWriteLong, u.Reasoning) < 0 {
		return u, errors.New("a count is negative, beyond belief or not a number")
	}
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
