package loop

import (
	"cmp"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/anthropic"
	"github.com/sweep/sweep/loop/internal/provider/gemini"
	"github.com/sweep/sweep/loop/internal/provider/openai"
	"github.com/sweep/sweep/loop/internal/provider/responses"
)

const providerSimulated = "simulated"

// providers is the one list of providers. To add one, write its package and add it here.
var providers = []provider.Spec{
	openai.Spec,
	responses.Spec,
	anthropic.Spec,
	gemini.Spec,
	{Name: providerSimulated, TelemetryName: providerSimulated, NewCodec: newSimulatedCodec},
}

// A Provider describes one value of [Model.Provider].
type Provider struct {
	Name          string
	Vendor        string // whose price list covers its models; "" for the simulated provider
	IDPrefix      string // may stand before a model's ID, and changes nothing
	TelemetryName string // OpenTelemetry's gen_ai.provider.name
}

// Providers lists every provider.
func Providers() []Provider {
	list := make([]Provider, len(providers))
	for i, spec := range providers {
		list[i] = Provider{
			Name:          spec.Name,
			Vendor:        spec.Vendor,
			IDPrefix:      spec.IDPrefix,
			TelemetryName: spec.TelemetryName,
		}
	}
	return list
}

// providerNamed returns the zero Spec for a name that [Model.Validate] refuses.
func providerNamed(name string) provider.Spec {
	for _, spec := range providers {
		if spec.Name == name {
			return spec
		}
	}
	return provider.Spec{}
}

func providerNames() []string {
	names := make([]string, len(providers))
	for i, spec := range providers {
		names[i] = spec.Name
	}
	return names
}

// newSimulatedCodec encodes as for a server that imitates OpenAI. Nothing is sent to it.
func newSimulatedCodec(s provider.Settings) (provider.Codec, error) {
	return openai.New(provider.Settings{
		Model: cmp.Or(s.Model, providerSimulated), System: s.System, Tools: s.Tools,
		Temperature: s.Temperature, TopP: s.TopP, Seed: s.Seed, BaseURL: unusedAddress,
	})
}
