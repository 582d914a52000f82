package loop

import (
	"slices"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider/cloud"
)

func (m *Model) validateAccess(p *problems) {
	switch {
	case len(m.APIKeyCommand) == 0:
	case m.APIKeyCommand[0] == "":
		p.add("api_key_command", "names no program")
	case m.APIKey != "":
		p.add("api_key_command", "takes the place of api_key; remove one of them")
	}
	platform, onPlatform := cloud.Named(m.Platform)
	if !onPlatform {
		p.oneOf("platform", m.Platform, cloud.Bedrock, cloud.Vertex, cloud.Azure)
		if m.Platform == "" && m.Region != "" {
			p.add("region", "applies only with a platform")
		}
		if m.Platform == "" && m.Project != "" {
			p.add("project", "applies only with a platform")
		}
		return
	}
	if spec := providerNamed(m.Provider); spec.Name != "" && !slices.Contains(platform.Vendors, spec.Vendor) {
		p.add("platform", "%s does not serve the provider %q; use one of %s",
			m.Platform, m.Provider, strings.Join(providersOf(platform.Vendors), ", "))
	}
	if !isHostLabel(m.Region) || m.Region != strings.ToLower(m.Region) {
		p.add("region", `is not a region's name; write it like "us-east-1" or "europe-west4"`)
	}
	switch {
	case m.Platform == cloud.Bedrock && m.Project != "":
		p.add("project", "does not apply to bedrock; remove it")
	case m.Platform == cloud.Vertex && m.Region == "":
		p.add("region", `is required on vertex, where it sets the price; write "global", or one such as "us-east5"`)
	case m.Platform == cloud.Azure && m.Project == "" && m.BaseURL == "":
		p.add("project", "is required on azure: the resource's name, as in NAME.openai.azure.com; or give base_url")
	case m.Platform == cloud.Azure && !isHostLabel(m.Project):
		p.add("project", "is the resource's name alone, as in NAME.openai.azure.com; an address goes in base_url")
	}
}

// isHostLabel keeps a name from changing the domain that credentials are sent to.
func isHostLabel(name string) bool {
	return strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func providersOf(vendors []string) []string {
	var names []string
	for _, spec := range providers {
		if slices.Contains(vendors, spec.Vendor) {
			names = append(names, spec.Name)
		}
	}
	return names
}
