package family

import (
	"math"
	"regexp"
	"strings"
	"sync"
)

var textOnly = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(gpt-3\.5|gpt-oss|o[13]-mini|o1-preview|gpt-4-(32k|0\d+|1106-preview|turbo-preview)|` +
		`gpt-4$|gpt-4o(-mini)?-(audio|search)|claude-(2|instant)|deepseek-(chat|reasoner|r1|v3)|codestral)([-.:]|$)`)
})

func bareName(id string) string {
	id = strings.TrimPrefix(strings.ToLower(id), "ft:")
	return id[strings.LastIndexByte(id, '/')+1:]
}

// IsTextOnly reports whether a model is known to take neither images nor PDFs.
func IsTextOnly(id string) bool { return textOnly().MatchString(bareName(id)) }

// MostPictureTokens bounds what a model bills for one image, or for the picture of one page.
func MostPictureTokens(id string) int {
	switch name := bareName(id); {
	case strings.HasPrefix(name, "gpt-4o-mini"):
		return 50_000
	case strings.Contains(name, "claude-"), strings.HasPrefix(name, "gemini-"), strings.HasPrefix(name, "gpt-4"):
		return 6_000
	}
	return 20_000
}

// PictureTokens estimates what a model bills for an image, by the rules that its vendor publishes.
// One that is not known is taken to bill by area.
func PictureTokens(id string, width, height int) int {
	w := float64(max(width, 1))
	h := float64(max(height, 1))
	switch name := bareName(id); {
	case strings.HasPrefix(name, "gpt-4o-mini"):
		return 2833 + 5667*openAITiles(w, h)
	case strings.HasPrefix(name, "gpt-4o"), strings.HasPrefix(name, "gpt-4-"):
		return 85 + 170*openAITiles(w, h)
	case strings.HasPrefix(name, "gemini-2"):
		return 258 * int(min(math.Ceil(w/768)*math.Ceil(h/768), 16))
	case strings.HasPrefix(name, "gemini-"):
		return 1120
	}
	const pixelsPerToken, scaledDownTo = 750, 1600
	return int(min(math.Ceil(w*h/pixelsPerToken), scaledDownTo))
}

// openAITiles counts squares of 512, once the image fits in 2048 and its short side in 768.
func openAITiles(w, h float64) int {
	scale := min(1, 2048/max(w, h), 768/min(w, h))
	return int(math.Ceil(math.Round(w*scale)/512) * math.Ceil(math.Round(h*scale)/512))
}
