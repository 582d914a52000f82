package sweep_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/sweep/sweep/sweep"
)

const example = "../experiments/unused-servers"

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// applied runs the example into a scratch store, once for each generation.
func applied(generations int) (options sweep.Options, remove func()) {
	scratch := must(os.MkdirTemp("", "sweep"))
	options = sweep.Options{Store: filepath.Join(scratch, "sweep.db")}
	project := must(sweep.Load(example, options))
	for range generations {
		must(project.Apply(context.Background(), sweep.ApplyOptions{
			PlanOptions: sweep.PlanOptions{Fresh: true}, OutDir: scratch,
		}))
	}
	return options, func() { os.RemoveAll(scratch) }
}

func ExampleOpen() {
	options, remove := applied(1)
	defer remove()

	results := must(sweep.Open(example, sweep.ReportOptions{Options: options, AtLeast: new(0.9)}))
	defer results.Close()

	report := must(results.Report())
	experiment := report.Experiments[0]
	fmt.Println("winner:", experiment.Winner, "exit code:", sweep.ExitCode(report))

	contrast := must(results.Compare(experiment.Variants[1].Name, string(experiment.Winner)))
	fmt.Println("its cost is", contrast.CostUSD.Verdict)

	shown := must(results.Show(sweep.ShowOptions{Variant: "agent=lean", Repetition: 1}))
	fmt.Println("showing one of", shown.Matches, "trials, which begins with a step of kind", shown.Steps[0].Kind)

	var rows strings.Builder
	if err := results.Export(&rows, "csv"); err != nil {
		log.Fatal(err)
	}
	fmt.Println("columns:", strings.Split(rows.String(), ",")[:4])

	replay := must(results.Replay(sweep.ReplayOptions{Shuffles: 10}))
	fmt.Println("a race chooses", replay.Chosen[0].Variants)
	// Output:
	// winner: agent=lean exit code: 0
	// its cost is better
	// showing one of 80 trials, which begins with a step of kind user
	// columns: [variant question repetition pass]
	// a race chooses [agent=lean]
}

func ExamplePrune() {
	options, remove := applied(2)
	defer remove()

	history := must(sweep.History(example, options))
	fmt.Println("runs:", len(history[0].Variants[0].Points))

	pruned := must(sweep.Prune(example, sweep.PruneOptions{Options: options, Keep: 1}))
	fmt.Println("deleted", pruned.Runs, "run and", pruned.Trials, "trials")
	// Output:
	// runs: 2
	// deleted 1 run and 320 trials
}

func ExampleWork() {
	scratch := must(os.MkdirTemp("", "sweep"))
	defer os.RemoveAll(scratch)
	environ := []string{"SWEEP_CLUSTER_TOKEN=a long secret that only this example knows"}
	cluster := sweep.Cluster{Listen: freeAddress()}

	worked := make(chan error)
	go func() { // as on another machine
		worked <- sweep.Work(context.Background(), example, sweep.WorkOptions{Cluster: cluster, Environ: environ})
	}()

	project := must(sweep.Load(example, sweep.Options{Store: filepath.Join(scratch, "sweep.db"), Environ: environ}))
	report := must(project.Apply(context.Background(), sweep.ApplyOptions{Cluster: &cluster, OutDir: scratch}))
	fmt.Println("trials:", report.Experiments[0].Spend.ThisRun.Trials, "worker:", <-worked)
	// Output: trials: 320 worker: <nil>
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}
