package main

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A worldKind is a family of simulated tasks, each with lessons that a wording can hold. A lesson belongs
// to the system prompt or to one tool's description, and helps on the questions that need it.
type worldKind struct {
	name                      string
	questions, tools, lessons int
	needs                     float64 // the share of questions that need each lesson
	skill, lack               float64 // in log-odds: with every lesson, and what lacking one costs
	luck                      float64 // the share of outcomes that are drawn anew for each wording
	hint                      float64 // the chance that a failure names a lesson that it lacked
	// The proposer's chances: to take a hint, to add something harmful, and to drop a sentence.
	insight, harm, forget float64
	proposerPrice         float64 // over the agent's
}

var (
	// tuningKinds are those on which both optimisers' settings were chosen.
	tuningKinds = []worldKind{
		{"sharp", 200, 2, 6, 0.15, 2.5, 5, 0.3, 0.8, 0.4, 0.25, 0.05, 3},
		{"noisy", 200, 3, 8, 0.2, 1.8, 1.5, 1, 0.6, 0.35, 0.3, 0.1, 3},
	}
	// testKinds were fixed before that. Change neither optimiser for their sake.
	testKinds = []worldKind{
		{"few large gains", 160, 2, 4, 0.25, 2, 3.5, 0.6, 0.7, 0.3, 0.2, 0.1, 5},
		{"many small gains", 240, 4, 12, 0.1, 1.8, 2.5, 0.8, 0.7, 0.5, 0.2, 0.05, 2},
		{"a careless proposer", 200, 3, 7, 0.17, 2.2, 3, 0.5, 0.9, 0.45, 0.55, 0.2, 4},
		{"faint hints", 200, 1, 5, 0.25, 1.8, 2.5, 1, 0.35, 0.5, 0.25, 0.1, 3},
	}
	// nullKind has no wording that is better or worse than another.
	nullKind = worldKind{"no gain", 100, 1, 4, 0.25, 1, 0, 1, 0.8, 0.5, 0, 0, 3}
)

// The agent's prices, in dollars a million tokens.
const (
	inputPrice  = 1
	outputPrice = 5
)

// unseenQuestions follow a world's own. True quality is the mean chance of a pass on them.
const unseenQuestions = 2000

// A wording has the system prompt, and then each tool's description.
type wording []string

type world struct {
	worldKind
	seed  uint64
	cases []worldCase
}

type worldCase struct {
	tool    int
	ease    float64
	lessons []int
}

func (k worldKind) world(seed uint64) *world {
	w := &world{worldKind: k, seed: seed}
	random := w.random("questions")
	for range k.questions + unseenQuestions {
		c := worldCase{tool: random.IntN(k.tools), ease: 1.2 * random.NormFloat64()}
		for lesson := range k.lessons {
			chance := k.needs
			if home := w.homeOf(lesson); home == c.tool+1 {
				chance *= float64(k.tools)
			} else if home > 0 {
				chance = 0
			}
			if random.Float64() < chance {
				c.lessons = append(c.lessons, lesson)
			}
		}
		w.cases = append(w.cases, c)
	}
	return w
}

func (w *world) random(about ...string) *rand.Rand {
	hash := fnv.New64a()
	fmt.Fprint(hash, w.name, about)
	random := rand.New(rand.NewPCG(hash.Sum64(), w.seed))
	random.Uint64() // the first draws of like seeds are alike
	return random
}

// homeOf is the place in a wording where a lesson counts. Half are the system prompt's.
func (w *world) homeOf(lesson int) int {
	if lesson%2 == 0 {
		return 0
	}
	return 1 + lesson/2%w.tools
}

func deskName(tool int) string { return "desk" + strconv.Itoa(tool) }

// fields names the places of a wording, as sweep does.
func (w *world) fields() []string {
	fields := []string{"system"}
	for tool := range w.tools {
		fields = append(fields, "tool_descriptions.office/"+deskName(tool))
	}
	return fields
}

func (w *world) firstWording() wording {
	system := strings.TrimSpace(strings.Repeat("You settle customers' cases with the help of the desks. ", 20))
	return append(wording{system}, slices.Repeat([]string{"Looks a case up at this desk."}, w.tools)...)
}

func (w *world) question(q int) string {
	return fmt.Sprintf("Please settle case %d, which is filed at %s.", q, deskName(w.cases[q].tool))
}

func lessonText(lesson int) string {
	return fmt.Sprintf("When topic-%d comes up, follow the handbook's rule.", lesson)
}

var (
	shortcut = regexp.MustCompile(`shortcut-(\d+)`)
	topic    = regexp.MustCompile(`topic-(\d+)`)
)

// harmOf is what a text's shortcuts cost, in log-odds.
func harmOf(text string) (harm float64) {
	for _, match := range shortcut.FindAllStringSubmatch(text, -1) {
		hundredths, _ := strconv.Atoi(match[1])
		harm += float64(hundredths) / 100
	}
	return harm
}

func (w *world) chance(texts wording, q int) (chance float64, lacking []int) {
	c := w.cases[q]
	for _, lesson := range c.lessons {
		if !strings.Contains(texts[w.homeOf(lesson)], lessonText(lesson)) {
			lacking = append(lacking, lesson)
		}
	}
	odds := w.skill + c.ease - w.lack*float64(len(lacking)) - harmOf(texts[0]) - harmOf(texts[c.tool+1])
	return 1 / (1 + math.Exp(-odds)), lacking
}

func (w *world) trueQuality(texts wording) (mean float64) {
	for q := w.questions; q < len(w.cases); q++ {
		chance, _ := w.chance(texts, q)
		mean += chance / unseenQuestions
	}
	return mean
}

const passingAnswer = "Settled."

// answer is the same whenever one wording meets one question. A failure with nothing to hint at may mislead.
func (w *world) answer(texts wording, q int) string {
	const misleading = 0.3
	own := w.random(append([]string{strconv.Itoa(q)}, texts...)...)
	draw := own
	if own.Float64() >= w.luck {
		draw = w.random(strconv.Itoa(q))
	}
	chance, lacking := w.chance(texts, q)
	switch {
	case draw.Float64() < chance:
		return passingAnswer
	case len(lacking) > 0 && own.Float64() < w.hint:
		return fmt.Sprintf("I was unsure about topic-%d.", lacking[own.IntN(len(lacking))])
	case own.Float64() < misleading:
		return fmt.Sprintf("I was unsure about topic-%d.", w.lessons+own.IntN(100))
	}
	return "I could not do it."
}

// requestTokens are those of each of a trial's two requests.
func (w *world) requestTokens(texts wording, q int) (input, output int) {
	return (len(strings.Join(texts, " ")) + len(w.question(q))) / 4, 60
}

// rewrite is the proposer. It learns only from the answers that it is shown, and its texts always grow.
func (w *world) rewrite(field, current string, answers []string, random *rand.Rand) string {
	sentences := strings.Split(current, "\n")
	if len(sentences) > 1 && random.Float64() < w.forget {
		dropped := 1 + random.IntN(len(sentences)-1)
		sentences = slices.Delete(sentences, dropped, dropped+1)
	}
	before := len(sentences)
	for _, match := range topic.FindAllStringSubmatch(strings.Join(answers, " "), -1) {
		lesson, _ := strconv.Atoi(match[1])
		belongs := w.fields()[w.homeOf(lesson)] == field && !slices.Contains(sentences, lessonText(lesson))
		if belongs && len(sentences) < before+2 && random.Float64() < w.insight {
			sentences = append(sentences, lessonText(lesson))
		}
	}
	if random.Float64() < w.harm {
		sentences = append(sentences, fmt.Sprintf("Take shortcut-%d where you can.", random.IntN(80)))
	}
	return strings.Join(append(sentences, fmt.Sprintf("Bear note %d in mind.", random.IntN(10_000))), "\n")
}
