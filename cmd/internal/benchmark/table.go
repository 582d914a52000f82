package main

import (
	"fmt"
	"strings"
	"time"
)

// header and row print at once, so that a benchmark cut short has shown what it measured.
func header(columns ...string) {
	row(columns...)
	fmt.Println("|---" + strings.Repeat("|---:", len(columns)-1) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func perTrial(d time.Duration, trials int) string {
	return fmt.Sprintf("%.3f ms", d.Seconds()*1000/float64(trials))
}

func mebibytes(size float64) string { return fmt.Sprintf("%.0f MiB", size) }

func grouped(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
