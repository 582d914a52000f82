package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/provider"
)

// A failure is an error in a provider's own words.
type failure struct {
	message string
	labels  string // its codes, types and details, in lower case
	status  int    // the HTTP status that the body gives, if any
	wait    time.Duration
	final   bool
	foreign bool // it is not JSON, so it comes from something in front of the provider
}

func (f *failure) Error() string { return f.message }

// Failure reads an error as any provider spells it: a body, an event, or the object within one.
func Failure(body []byte) error { return parseFailure(body) }

func parseFailure(body []byte) *failure {
	f := &failure{message: string(body[:min(len(body), maxFailure)])}
	if list := Elements(body); len(list) > 0 {
		body = list[0]
	}
	object, err := ParseObject(body)
	f.foreign = err != nil && bytes.Contains(bytes.ToLower(body), []byte("<html"))
	if inner, err := ParseObject(object.Get("error")); err == nil {
		object = inner
	}
	f.message = cmp.Or(Text(object.Get("message")), Text(object.Get("Message")), Text(object.Get("error")),
		Text(object.Get("detail")), f.message)
	if metadata, err := ParseObject(object.Get("metadata")); err == nil {
		f.message = Paragraphs(f.message, Text(metadata.Get("raw"))) // OpenRouter keeps the upstream error here
	}
	labels := [][]byte{object.Get("type"), object.Get("code"), object.Get("status"), object.Get("details")}
	f.labels = strings.ToLower(string(bytes.Join(labels, []byte(" "))))
	if code, err := strconv.Atoi(strings.Trim(string(object.Get("code")), `"`)); err == nil && code >= 400 && code < 600 {
		f.status = code
	}
	for _, raw := range Elements(object.Get("details")) {
		var detail struct{ RetryDelay string }
		if json.Unmarshal(raw, &detail) == nil && detail.RetryDelay != "" {
			f.wait, _ = time.ParseDuration(detail.RetryDelay)
		}
	}
	return f
}

func (f *failure) says(phrases ...string) bool {
	text := f.labels + " " + strings.ToLower(f.message)
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}

// meant is the status that the failure would have had, had it not come inside a 200.
func (f *failure) meant(status int) int {
	switch {
	case status >= http.StatusMultipleChoices:
		return status
	case f.status != 0:
		return f.status
	case f.says("rate_limit", "insufficient_quota"):
		return http.StatusTooManyRequests
	case f.says("authentication_error", "invalid_api_key"):
		return http.StatusUnauthorized
	case f.final || f.says("invalid_request_error", "invalid_prompt", "context_length_exceeded", "_policy"):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

func (f *failure) classify(status int) *provider.Error {
	e := &provider.Error{Status: status, Message: f.message, RetryAfter: f.wait, Fault: blame.Fatal}
	switch status = f.meant(status); {
	case f.capFillsWindow():
		e.Fault = blame.Rejected
		e.Hint = "the cap on output leaves the prompt no room in this model's context: lower max_output_tokens"
	case status < http.StatusBadRequest:
		e.Hint = "a redirect to another address is not followed with the key: set base_url to that address"
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusConflict:
		e.Fault = blame.Transient
	case f.foreign && (status == http.StatusForbidden || status == http.StatusNotFound):
		e.Fault = blame.Unreachable
		e.Hint = "this page is not from a model's API: check base_url"
	case status == http.StatusPaymentRequired, f.quotaSpent(status):
		e.Hint = "the quota is spent: add credit or wait for it to renew"
		if status == http.StatusTooManyRequests {
			e.Fault = blame.Quota
		}
	case status == http.StatusTooManyRequests && f.says("request too large"):
		e.Fault = blame.Rejected
		e.Hint = "this one request is over the account's limit for a minute"
	case status == http.StatusTooManyRequests:
		e.Fault = blame.Throttled
	case status == http.StatusUnauthorized, f.says("api_key_invalid", "api key not valid"):
		e.Hint = "check the model's api_key"
	case status == http.StatusForbidden:
		e.Fault = blame.Forbidden
		e.Hint = "check that the api_key may use this model"
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed,
		f.says("model_not_found", "not a valid model id", "invalid model", "model identifier is invalid",
			"with on-demand throughput isn"):
		e.Hint = "check the model's id and base_url"
	default:
		e.Fault = blame.Rejected
	}
	return e
}

func (f *failure) quotaSpent(status int) bool {
	switch {
	case status == http.StatusTooManyRequests && f.says("#token-limit", "allocated quota exceeded", "allocationquota"):
		return false // Alibaba gives its limit for a minute the code of a spent quota
	case f.says("insufficient_quota", "billing_error", "billing_hard_limit", "billing_not_active",
		"credit balance is too low", "insufficient credits", "insufficient balance", "specified api usage limits",
		"spend_limit"):
		return true
	case status != http.StatusTooManyRequests:
		return false
	case f.says("resource_exhausted"):
		// Gemini calls its limit for a minute a quota too.
		return f.says("perday", "per day", "limit: 0,", "spending cap", "credits are depleted")
	}
	return f.says("too many tokens per day") || f.says("quota") && !f.says("minute", "second", "rate limit")
}
