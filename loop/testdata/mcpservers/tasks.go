package mcpservers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
)

// Tasks is an HTTP server whose tool "work" starts a task, which ends when the
// test says so. It has the tool "echo" too.
type Tasks struct {
	// Started receives the id of each new task.
	Started chan string

	server Server
	mu     sync.Mutex
	tasks  map[string]*Task
	count  int
}

// A Task is what the server knows of one.
type Task struct {
	Status  string
	Polls   int
	Answers []string // each input response received, as key=JSON

	detail string // further members of its JSON
}

// NewTasks returns a server with no tasks.
func NewTasks() *Tasks {
	t := &Tasks{Started: make(chan string, 1024), tasks: map[string]*Task{}}
	t.server = Server{Intercept: t.intercept, Tools: []Tool{{Name: "work", Description: "Does slow work."}, echoTool}}
	return t
}

func (t *Tasks) ServeHTTP(w http.ResponseWriter, r *http.Request) { t.server.ServeHTTP(w, r) }

// Finish completes a task with a text.
func (t *Tasks) Finish(id, text string) { t.set(id, "completed", `,"result":`+Text(text)) }

// Fail ends a task with a JSON-RPC error.
func (t *Tasks) Fail(id, text string) { t.set(id, "failed", ","+Refusal(-32603, text)) }

// Cancel ends a task as cancelled.
func (t *Tasks) Cancel(id string) { t.set(id, "cancelled", "") }

// Ask makes a task ask for [Form] under key. It goes on asking when answered,
// as a server whose state lags may, until the test changes it again.
func (t *Tasks) Ask(id, key string) {
	t.set(id, "input_required", `,"inputRequests":{`+quote(key)+`:`+formRequest+`}`)
}

// Forget drops a task, as its expiry would.
func (t *Tasks) Forget(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.tasks, id)
}

// Count returns how many tasks have been started.
func (t *Tasks) Count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.count
}

// Task returns a copy of a task's state.
func (t *Tasks) Task(id string) Task {
	t.mu.Lock()
	defer t.mu.Unlock()
	task := *t.tasks[id]
	task.Answers = slices.Clone(task.Answers)
	return task
}

func (t *Tasks) set(id, status, detail string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tasks[id].Status, t.tasks[id].detail = status, detail
}

func (t *Tasks) intercept(call *Call) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if call.Method == "tools/call" && call.Params.Name == "work" {
		if call.Params.Meta.Capabilities.Extensions["io.modelcontextprotocol/tasks"] == nil {
			return Refusal(-32021, "the tasks extension is required")
		}
		t.count++
		id := fmt.Sprintf("task-%d", t.count)
		t.tasks[id] = &Task{Status: "working"}
		t.Started <- id
		return t.describe("task", id)
	}
	if call.Params.TaskID == "" {
		return ""
	}
	task := t.tasks[call.Params.TaskID]
	if task == nil {
		return Refusal(invalidParams, "no such task")
	}
	switch call.Method {
	case "tasks/get":
		task.Polls++
		return t.describe("complete", call.Params.TaskID)
	case "tasks/update":
		task.note(call.Params.InputResponses)
	case "tasks/cancel":
		task.Status, task.detail = "cancelled", ""
	default:
		return ""
	}
	return `"result":{"resultType":"complete"}`
}

func (t *Task) note(responses map[string]json.RawMessage) {
	for key, response := range responses {
		t.Answers = append(t.Answers, key+"="+string(response))
	}
}

func (t *Tasks) describe(resultType, id string) string {
	return fmt.Sprintf(`"result":{"resultType":%q,"taskId":%q,"status":%q,"ttlMs":3600000,"pollIntervalMs":10%s}`,
		resultType, id, t.tasks[id].Status, t.tasks[id].detail)
}
