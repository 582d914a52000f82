package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/sweep/internal/trial"
)

// fill gives everything in a value a number or a text of its own.
func fill(v reflect.Value, last *int) {
	*last++
	switch {
	case v.CanInt():
		v.SetInt(int64(*last))
	case v.CanUint():
		v.SetUint(uint64(*last))
	case v.CanFloat():
		v.SetFloat(float64(*last))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint(*last))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), last)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), last)
		}
	default:
		if v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		}
		for i := range v.Len() {
			fill(v.Index(i), last)
		}
	}
}

func decoded(t *testing.T, data []byte) (entry Entry) {
	t.Helper()
	must(t, (&decoder{words: map[string]string{}}).entry(data, &entry))
	return entry
}

func TestEveryFieldOfAnEntryIsStored(t *testing.T) {
	var entry Entry
	fill(reflect.ValueOf(&entry).Elem(), new(0))
	entry.Sequence, entry.GradesOf = 0, 0
	if diff := cmp.Diff(entry, decoded(t, encodeEntry(&entry))); diff != "" {
		t.Errorf("give each new field a row in fields.go:\n%s", diff)
	}
}

// addField plays a later version, which stores a text with each record of one kind.
func addField[T any](list *fields[T], text func(*T) string, read *[]string) (remove func()) {
	before := *list
	*list = append(slices.Clip(before), field[T]{tag: 900,
		write: func(e *encoder, record *T) { e.text(text(record)) },
		read:  func(d *decoder, record *T) { *read = append(*read, d.word()+" on "+text(record)) }})
	return func() { *list = before }
}

func TestALaterVersionsFieldsAreSkippedAndSurvivePruning(t *testing.T) {
	var read []string
	later := func(do func()) {
		defer addField(&entryFields, func(*Entry) string { return "entry" }, &read)()
		defer addField(&summaryFields, func(*trial.Summary) string { return "summary" }, &read)()
		defer addField(&gradeFields, func(*trial.Grade) string { return "grade" }, &read)()
		defer addField(&toolUseFields, func(*trial.ToolUse) string { return "" }, &read)()
		defer addField(&requestFields, func(r *trial.Request) string { return fmt.Sprint(r.Usage.Input) }, &read)()
		do()
	}
	s, w := begin(t)
	entry := fullEntry()
	later(func() { must(t, w.Append(&entry, Detail{}, false)) })
	_, err := w.End()
	must(t, err)
	must(t, s.update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucket([]byte("later"))
		must(t, err)
		must(t, putSealed(bucket, []byte("k"), []byte("v")))
		return putSealed(tx.Bucket(runsBucket), numberKey(1), []byte(`{"number":1,"later_usd":3}`))
	}))
	must(t, s.Compact(Retention{Run: func(Run) bool { return false }, Slot: func(trial.Slot) bool { return true }}))

	must(t, s.Entries(0, End, func(got *Entry) {
		if diff := cmp.Diff(entry, *got); diff != "" {
			t.Error(diff)
		}
	}))
	later(func() { must(t, s.Entries(0, End, func(*Entry) {})) })
	want := []string{"1 on 1", "0 on 0", "summary on summary", "9 on 9", "grade on grade", "entry on entry"}
	if diff := cmp.Diff(want, read); diff != "" {
		t.Error(diff)
	}
	run, err := s.get(runsBucket, numberKey(1))
	must(t, err)
	value, err := s.get([]byte("later"), []byte("k"))
	must(t, err)
	if string(run) != `{"later_usd":3,"number":1,"pruned":true}` || string(value) != "v" {
		t.Errorf("after pruning, the run is %s and the other bucket holds %q", run, value)
	}
}

func TestEachRolesSpendKeepsItsStoredName(t *testing.T) {
	const released = `{"done":1,"agent_usd":0.5,"judge_usd":0.25,"judge_unpriced":true}`
	var status Status
	must(t, status.readSpend([]byte(released)))
	if status.Spend[trial.AgentRole] != (Spend{USD: 0.5}) || status.Spend[trial.JudgeRole] != (Spend{0.25, true}) {
		t.Errorf("read %+v", status.Spend)
	}
	written, err := status.addSpend([]byte(`{"done":1}`))
	if err != nil || !json.Valid(written) || !bytes.HasPrefix(written, []byte(released[:len(released)-1])) {
		t.Errorf("wrote %s, %v", written, err)
	}
}
