package price

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/sweep/sweep/loop"
)

// cloudsHeading opens the part of the built-in table that is read only for a model on a platform.
const cloudsHeading = "\n# Clouds."

// cloudLists stand in a table where a vendor does.
var cloudLists = []string{"bedrock", "vertex", "vertex-regional", "azure", "azure-us", "azure-eu"}

var builtInClouds = sync.OnceValue(func() *Table { return mustParse(builtInText) })

// Of is [Lookup] for a model as the files declare it, or nil where no table can tell.
func Of(own *Table, m loop.Model) *loop.Price {
	switch {
	case m.Platform != "":
		k := cloudKey(m)
		if own != nil {
			return cmp.Or(own.priceOf(today(), k), builtInClouds().priceOf(today(), k))
		}
		return builtInClouds().priceOf(today(), k)
	case m.BaseURL != "":
		return nil // another address may serve the same id at any price
	}
	return Lookup(own, m.Provider, m.ID)
}

// bedrockSpelling is what changes no price in an id: the geography of a profile, a date and a version.
var bedrockSpelling = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(us|eu|apac|au|ca|in|jp)\.|(-20\d{6})?(-v\d(:0)?|-1:0)?$`)
})

func cloudKey(m loop.Model) key {
	k := key{m.Platform, m.ID}
	switch m.Platform {
	case "bedrock":
		k.id = bedrockSpelling().ReplaceAllString(m.ID, "")
		if strings.HasPrefix(m.Region, "us-gov-") || strings.HasPrefix(m.Region, "cn-") {
			k.vendor = "" // these have prices of their own
		}
	case "vertex":
		k.id = strings.Replace(strings.TrimPrefix(m.ID, "models/"), "@", "-", 1)
		if m.Region != "global" {
			k.vendor = "vertex-regional"
		}
	case "azure":
		if m.Region == "us" || m.Region == "eu" {
			k.vendor += "-" + m.Region
		}
	}
	return k
}
