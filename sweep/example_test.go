package sweep_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/result"
)

func Example() {
	scratch, err := os.MkdirTemp("", "sweep")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)

	const path = "../experiments/unused-servers"
	options := sweep.Options{Store: filepath.Join(scratch, "sweep.db")}
	project, err := sweep.Load(path, options)
	if err != nil {
		log.Fatal(err)
	}
	_, err = project.Apply(context.Background(), sweep.ApplyOptions{
		OutDir: scratch,
		Confirm: func(plan result.Plan) error {
			fmt.Println("to run:", plan.Experiments[0].Trials.ToRun)
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	report, err := sweep.Report(path, sweep.ReportOptions{Options: options, AtLeast: new(0.9)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("winner:", report.Experiments[0].Winner)
	// Output:
	// to run: 320
	// winner: agent=lean
}
