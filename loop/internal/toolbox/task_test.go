package toolbox

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

type ending struct {
	Result
	err error
}

func begin(ctx context.Context, conn *Conn, request Request) <-chan ending {
	request.Tool = "work"
	ended := make(chan ending, 1)
	go func() {
		result, err := conn.Call(ctx, request)
		ended <- ending{result, err}
	}()
	return ended
}

func awaitPolls(t *testing.T, tasks *mcpservers.Tasks, id string) {
	t.Helper()
	polls := tasks.Task(id).Polls
	eventually(t, "the task is polled", func() bool { return tasks.Task(id).Polls >= polls+2 })
}

func TestATaskIsPolledAnsweredOnceAndFinished(t *testing.T) {
	t.Parallel()
	tasks := mcpservers.NewTasks()
	var told []Pending
	ended := begin(t.Context(), connect(t, address(t, tasks)), Request{Input: answering("ada"), OnPending: func(p Pending) error {
		told = append(told, p)
		return nil
	}})
	id := <-tasks.Started
	awaitPolls(t, tasks, id)
	tasks.Ask(id, "who")
	awaitPolls(t, tasks, id)
	awaitPolls(t, tasks, id)
	tasks.Finish(id, "done")

	result := (<-ended).Result
	wantText(t, result, "done")
	task := tasks.Task(id)
	if !slices.Equal(task.Answers, []string{"who=" + accepted("ada")}) {
		t.Errorf("the task was answered with %q", task.Answers)
	}
	if got := trail(result); len(result.Exchanges) != task.Polls+2 ||
		!strings.HasPrefix(got, "tools/call task, tasks/get working") || !strings.HasSuffix(got, "tasks/get completed") {
		t.Errorf("%d polls were recorded as %s", task.Polls, got)
	}
	if len(told) != 2 || told[0].TaskID != id || !slices.Equal(told[1].AnsweredKeys, []string{"who"}) {
		t.Errorf("told %+v", told)
	}
}

func TestATaskThatEndsBadlyIsAToolError(t *testing.T) {
	t.Parallel()
	tasks := mcpservers.NewTasks()
	conn := connect(t, address(t, tasks))
	for want, end := range map[string]func(string){
		"out of paper": func(id string) { tasks.Fail(id, "out of paper") }, "cancelled": tasks.Cancel, "no such task": tasks.Forget,
	} {
		ended := begin(t.Context(), conn, Request{})
		end(<-tasks.Started)
		wantToolError(t, (<-ended).Result, false, want)
	}
}

func TestAPausedTaskRunsOnAndAnotherConnectionFinishesIt(t *testing.T) {
	t.Parallel()
	tasks := mcpservers.NewTasks()
	config := address(t, tasks)
	var saved Pending
	pause := make(chan struct{})
	ended := begin(t.Context(), connect(t, config), Request{Pause: pause, Input: answering("ada"), OnPending: func(p Pending) error {
		if saved = p; len(p.AnsweredKeys) > 0 {
			close(pause)
		}
		return nil
	}})
	id := <-tasks.Started
	tasks.Ask(id, "who")
	if end := <-ended; !errors.Is(end.err, ErrPaused) || len(end.Exchanges) < 3 || tasks.Task(id).Status == "cancelled" {
		t.Fatalf("got %v after %s, with the task %s", end.err, trail(end.Result), tasks.Task(id).Status)
	}

	ended = begin(t.Context(), connect(t, config), Request{Resume: &saved})
	awaitPolls(t, tasks, id)
	tasks.Finish(id, "done")
	wantText(t, (<-ended).Result, "done")
	if tasks.Count() != 1 || len(tasks.Task(id).Answers) != 1 {
		t.Errorf("%d tasks were started, and answered with %q", tasks.Count(), tasks.Task(id).Answers)
	}

	for _, lose := range []func(string){tasks.Cancel, tasks.Forget} {
		lose(id)
		if end := <-begin(t.Context(), connect(t, config), Request{Resume: &saved}); !errors.Is(end.err, ErrCannotResume) {
			t.Errorf("resuming a lost task: %v", end.err)
		}
	}
}

func TestATaskIsCancelledWhenItsCallEnds(t *testing.T) {
	t.Parallel()
	tasks := mcpservers.NewTasks()
	conn := connect(t, address(t, tasks))
	wantCancelled := func(id string) {
		t.Helper()
		eventually(t, id+" is cancelled", func() bool { return tasks.Task(id).Status == "cancelled" })
	}

	ctx, cancel := context.WithCancel(t.Context())
	if end := <-begin(ctx, conn, Request{OnPending: func(Pending) error { cancel(); return nil }}); !errors.Is(end.err, context.Canceled) {
		t.Errorf("after cancelling: %v", end.err)
	}
	wantCancelled(<-tasks.Started)

	diskFull := errors.New("disk full")
	if end := <-begin(t.Context(), conn, Request{OnPending: func(Pending) error { return diskFull }}); !errors.Is(end.err, diskFull) {
		t.Errorf("after failing to save: %v", end.err)
	}
	wantCancelled(<-tasks.Started)

	// Pausing first means that the timeout cannot come before the task exists.
	pause := make(chan struct{})
	close(pause)
	<-begin(t.Context(), conn, Request{Pause: pause})
	id := <-tasks.Started
	wantToolError(t, hurried(t, conn, Request{Tool: "work", Resume: &Pending{TaskID: id}}), true, "timed out")
	wantCancelled(id)
}

func TestALostPollDoesNotLoseTheTask(t *testing.T) {
	t.Parallel()
	tasks, statuses := mcpservers.NewTasks(), make(chan int)
	ended := begin(t.Context(), connect(t, address(t, faulty(tasks, statuses))), Request{})
	id := <-tasks.Started
	statuses <- http.StatusBadGateway
	statuses <- http.StatusGatewayTimeout
	tasks.Finish(id, "done")
	wantText(t, (<-ended).Result, "done")
}
