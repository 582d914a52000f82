package race

import (
	"cmp"
	"flag"
	"slices"
	"testing"

	"github.com/sweep/sweep/sweep/result"
)

var figures = flag.Int("figures", 0, "measure every scenario over this many shuffles, beside the lockstep race")

type scenario struct {
	name   string
	world  *world // nil for the HumanEval results
	goal   result.Goal
	atMost float64 // of the dollars; 0 to run it only for the figures
}

func scenarios() []scenario {
	behind := func(leaders int) []entrant {
		return append(slices.Repeat([]entrant{{0.75, 3}}, leaders), entrant{0.7, 1})
	}
	unrelated := crowd(shape{200, 1}, 20, 0.75, 0.7, 0.02, 10)
	unrelated.difficulty = 0
	sameCost := fixed(shape{300, 1}, slices.Repeat([]entrant{{0.9, 1}}, 10)...)
	sameCost.costSpread = 1.5
	return []scenario{
		{"HumanEval, within 0.05", nil, within(0.05), 0},
		{"HumanEval, at least 0.8", nil, atLeast(0.8), 0},
		{"HumanEval, at least 0.9", nil, atLeast(0.9), 0},
		{"HumanEval, front", nil, result.Goal{}, 0},
		{"leaderboard, within 0.05", &leaderboard, within(0.05), 0.4},
		{"leaderboard, within 0.10", &leaderboard, within(0.1), 0},
		{"leaderboard, at least 0.7", &leaderboard, atLeast(0.7), 0},
		{"leaderboard, front", &leaderboard, result.Goal{}, 0},
		{"crowd at the margin", new(crowd(shape{300, 1}, 20, 0.75, 0.7, 0.01, 10)), within(0.05), 0.7},
		{"crowd at the margin, repeated", new(crowd(shape{60, 5}, 12, 0.85, 0.8, 0.015, 10)), within(0.05), 0.65},
		{"crowd at the margin, rare failures", new(crowd(shape{300, 1}, 12, 0.99, 0.94, 0.015, 10)), within(0.05), 0},
		{"crowd at the margin, no difficulty", &unrelated, within(0.05), 0},
		{"crowd at the floor", new(crowd(shape{300, 1}, 20, 0.8, 0.8, 0.01, 10)), atLeast(0.8), 0.2},
		{"crowd at the front", new(crowd(shape{100, 1}, 12, 0.72, 0.7, 0.03, 3)), result.Goal{}, 1},
		{"winner exactly 5 points below 20 leaders", new(fixed(shape{500, 1}, behind(20)...)), within(0.05), 0},
		{"leader one trial over the margin", new(fixed(shape{100, 5}, entrant{0.7, 1}, entrant{0.752, 10})), within(0.05), 1},
		{"equal heavy-tailed costs", &sameCost, atLeast(0.5), 0},
	}
}

// A score is the means over shuffles of being right, and of the shares spent.
type score struct{ agreement, trials, dollars, rounds float64 }

// measure draws a fresh synthetic grid for every tenth shuffle.
func (s scenario) measure(t *testing.T, shuffles int, run func(*table, Config) replayed) score {
	var grid *table
	if s.world == nil {
		grid = tableOf(humanEval(t))
	}
	var sum score
	for seed := range uint64(shuffles) {
		if s.world != nil && seed%10 == 0 {
			grid = s.world.draw(seed)
		}
		config := grid.config(s.goal, seed)
		l := run(grid, config)
		if slices.Equal(l.answer, grid.answer(config, everyone)) {
			sum.agreement++
		}
		sum.trials += float64(l.trials) / float64(len(grid.outcomes))
		sum.dollars += l.dollars / grid.bill
		sum.rounds += float64(l.rounds)
	}
	n := float64(shuffles)
	return score{sum.agreement / n, sum.trials / n, sum.dollars / n, sum.rounds / n}
}

func TestRacingIsRightAndSaves(t *testing.T) {
	for _, s := range scenarios() {
		if s.atMost == 0 && *figures == 0 {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			shuffles := cmp.Or(*figures, 100)
			got := s.measure(t, shuffles, (*table).run)
			if got.agreement < 0.95 || s.atMost > 0 && got.dollars > s.atMost {
				t.Errorf("got %+v, want 95%% agreement for at most %v of the dollars", got, s.atMost)
			}
			if *figures > 0 {
				plain := s.measure(t, shuffles, (*table).lockstep)
				t.Logf("%s: agreement %.1f%%, dollars %.1f%%, trials %.0f%%, %.0f rounds; in lockstep %.1f%%, %.0f%%", s.name,
					100*got.agreement, 100*got.dollars, 100*got.trials, got.rounds, 100*plain.agreement, 100*plain.dollars)
			}
		})
	}
}
