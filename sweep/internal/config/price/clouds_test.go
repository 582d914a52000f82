package price

import (
	"testing"

	"github.com/sweep/sweep/loop"
)

func TestACloudsPriceGoesByWhereTheModelIsServed(t *testing.T) {
	for _, c := range []struct {
		platform, region, id string
		input, output        float64 // 0 for no price
	}{
		{"bedrock", "us-east-1", "global.anthropic.claude-opus-5-5", 4, 20},
		{"bedrock", "us-east-1", "anthropic.claude-opus-5-5", 4.4, 22},
		{"bedrock", "", "eu.anthropic.claude-haiku-4-5-20251001-v1:0", 1.1, 5.5},
		{"bedrock", "", "global.anthropic.claude-opus-4-6-v1", 5, 25},
		{"bedrock", "", "us.anthropic.claude-sonnet-4-20250514-v1:0", 3, 15},
		{"bedrock", "", "openai.gpt-oss-120b-1:0", 0.15, 0.6},
		{"bedrock", "us-gov-west-1", "anthropic.claude-opus-5-5", 0, 0},
		{"bedrock", "", "us-gov.anthropic.claude-opus-5-5", 0, 0},
		{"bedrock", "", "anthropic.claude-opus-5-9", 0, 0},
		{"bedrock", "", "arn:aws:bedrock:us-east-1:1:application-inference-profile/a", 0, 0},
		{"vertex", "global", "claude-opus-5-5", 4, 20},
		{"vertex", "us-east5", "claude-haiku-4-5@20251001", 1.1, 5.5},
		{"vertex", "us-central1", "gemini-2.5-flash", 0.3, 2.5},
		{"vertex", "eu", "gemini-3.5-flash", 1.65, 9.9},
		{"azure", "", "gpt-6-sol", 2, 10},
		{"azure", "eastus2", "claude-opus-5-5", 4, 20},
		{"azure", "us", "gpt-6-sol", 2.2, 11},
		{"azure", "eu", "gpt-6-sol", 2.4, 12},
		{"azure", "", "production", 0, 0},
	} {
		var got loop.Rates
		if price := Of(nil, loop.Model{Platform: c.platform, Region: c.region, ID: c.id}); price != nil {
			got = price.Rates
		}
		if got.Input != c.input || got.Output != c.output {
			t.Errorf("%+v: got %v and %v", c, got.Input, got.Output)
		}
	}
}

func TestAUsersTablePricesADeployment(t *testing.T) {
	own, err := Parse("date 2026-12-27\nazure production gpt-6-sol\nrates - 0 7 9 - - -\n")
	if err != nil {
		t.Fatal(err)
	}
	for id, input := range map[string]float64{"production": 7, "gpt-6-sol": 7, "gpt-4.1": 2} {
		model := loop.Model{Provider: "openai", Platform: "azure", ID: id, BaseURL: "https://mine.example"}
		if price := Of(own, model); price == nil || price.Input != input {
			t.Errorf("%s: got %+v, want an input rate of %v", id, price, input)
		}
	}
}

func TestOnlyAModelOnAPlatformHasTheCloudsPricesRead(t *testing.T) {
	if builtIn().priceOf(today(), key{"azure", "gpt-4.1"}) != nil {
		t.Errorf("prices.txt has no line that starts %q before the clouds' prices", cloudsHeading)
	}
}
