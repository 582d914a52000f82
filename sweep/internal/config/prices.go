package config

import (
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/price"
	"github.com/sweep/sweep/sweep/internal/dataset"
)

// readPrices reads the user's own price table, if the environment names one.
func (l *loader) readPrices() {
	path := l.secrets.environ[price.Variable]
	if path == "" {
		return
	}
	var err error
	if l.prices, err = l.parsePrices(path); err != nil {
		l.report.add(hcl.Range{}, "Unreadable price table", price.Variable+"="+path+": "+err.Error()+".")
	}
}

func (l *loader) parsePrices(path string) (*price.Table, error) {
	// From the working folder, so that an older commit's files are priced by the same table.
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	data, err := l.readBytes(path, maxSourceBytes)
	if err != nil {
		return nil, err
	}
	text, err := dataset.DecodeText(data)
	if err != nil {
		return nil, err
	}
	return price.Parse(withUnixLineEnds(text))
}

var cacheRates = []string{"cache_read", "cache_write", "cache_write_long"}

func decodePrice(b *block) *loop.Price {
	base := b.get("price")
	tiers := b.get("price_tiers")
	serviceTiers := b.get("price_service_tiers")
	if !base.isSet() {
		for _, v := range []value{tiers, serviceTiers} {
			if v.isSet() && base.isNull() {
				v.invalid("Tiers take over from a price. Add price = { input = ..., output = ... } for other requests.")
			}
		}
		return nil
	}
	return &loop.Price{
		Rates: decodeRates(base.record([]string{"input", "output"}, cacheRates...)),
		Tiers: decodeTiers(tiers),
		ServiceTiers: convertMap(serviceTiers, func(e entry) loop.Price {
			field := e.record([]string{"input", "output"}, append([]string{"tiers"}, cacheRates...)...)
			return loop.Price{Rates: decodeRates(field), Tiers: decodeTiers(field("tiers"))}
		}),
	}
}

func decodeTiers(list value) []loop.Tier {
	var tiers []loop.Tier
	for _, item := range list.oneOrMore() {
		field := item.record([]string{"above", "input", "output"}, cacheRates...)
		tier := loop.Tier{Above: orZero(field("above").count(1)), Rates: decodeRates(field)}
		startsAlike := func(other loop.Tier) bool { return other.Above == tier.Above }
		if item.isNull() {
			item.mistyped("a map")
		} else if tier.Above > 0 && slices.ContainsFunc(tiers, startsAlike) {
			item.invalid("Two tiers start above %d tokens. Remove one.", tier.Above)
		}
		tiers = append(tiers, tier)
	}
	return tiers
}

func decodeRates(field func(string) value) loop.Rates {
	return loop.Rates{
		Input: orZero(field("input").amount()), Output: orZero(field("output").amount()),
		CacheRead: field("cache_read").amount(), CacheWrite: field("cache_write").amount(),
		CacheWriteLong: field("cache_write_long").amount(),
	}
}
