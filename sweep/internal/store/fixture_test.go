package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/sweep/internal/trial"
)

// addedInFormat2 names what the fixtures must hold, beside each tag and bucket. A key of a JSON
// object is written after the key, or the kind of document, that holds the object.
const addedInFormat2 = `
	run.fresh_for run.retry retry.expr retry.up_to retry.experiments retry.part run.settled run.lost run.spend_lost
	run.held_share run.holdout_test holdout_test.against holdout_test.use holdout_test.sample
	run.search search.after search.budget_usd search.finished search.finalists search.leader
	run.unreported_runs run.budget_unkept run.explainer_usd run.user_usd run.proposer_usd
	kind=part kind=explain kind=audit

	manifest.cell_sets manifest.users manifest.needed_tools manifest.corrections manifest.quality manifest.stop_early
	manifest.sampled manifest.part manifest.search holdout.questions holdout.chosen holdout.seen
	optimization.basis optimization.roots optimization.asked optimization.leaders optimization.estimates
	optimization.ended optimization.diff proposals.text proposals.shown proposals.retried proposals.variant
	proposals.parent proposals.refused proposals.shorten proposals.shorter
	variants.cell_set variants.names_key variants.record_key variants.instructions
	questions.group questions.tags questions.cell_keys questions.user questions.prompt bulk.bytes bulk.pictures
	checks.sees_names checks.sees_record checks.version checks.row checks.row_changed checks.rubric checks.reference
	checks.weight checks.optional
	definition.service_tier definition.server_instructions definition.history servers.state servers.builtin servers.oauth
	command.url command.headers command.io command.metered command.models
	model.platform model.region model.project planner.api_key_command
	price.service_tiers price.extras price.other_models price.date

	goal.cells goal.history goal.tools goal.files goal.user goal.fixture_state
	attachments.sha256 attachments.width attachments.pages attachments.text_bytes
	instance.calls_reported instance.fixture_state steps.by_user steps.follows steps.model steps.model_key
	usage.service_tier usage.billed_usd extras.counts extras.by_model
	kind=user_model kind=program kind=embedding kind=example kind=history stop_reason=max_turns
	state.conversation state.posted state.turn_start state.user_left last.attached_tokens

	checkpoints.steps_before audits.steps_before messages.new messages.to calls.new
	audits.finding audits.blame audits.causes audits.fits audits.text audits.usd
`

// contents is the set of names of what was found in stores.
type contents map[string]bool

func TestTheFixturesHoldAllThatFormat2Added(t *testing.T) {
	fixtures, _ := filepath.Glob("../../../cmd/sweep/testdata/format-2/*/store.gz")
	found := contents{}
	for _, fixture := range fixtures {
		s := openFixture(t, fixture)
		must(t, s.view(func(tx *bolt.Tx) error {
			for _, name := range allBuckets {
				must(t, tx.Bucket(name).ForEach(func(key, sealed []byte) error {
					found.addRecord(t, name, key, sealed)
					return nil
				}))
			}
			return nil
		}))
	}

	want := slices.Concat(strings.Fields(addedInFormat2),
		tagNames(entryFields), tagNames(summaryFields), tagNames(gradeFields), tagNames(requestFields))
	// A tool's use has no tagged field yet, so the list of their tails is always empty.
	want = slices.DeleteFunc(want, func(name string) bool { return name == tagName[trial.Summary](2) })
	for _, bucket := range allBuckets {
		want = append(want, "the bucket "+string(bucket))
	}
	want = append(want, fmt.Sprint("caveat ", trial.FormatOnly), fmt.Sprint("caveat ", trial.CallsUnknown))
	for _, name := range want {
		if !found[name] {
			t.Errorf("no fixture has %s; add a folder to format-2 with a store that does", name)
		}
	}
}

func openFixture(t *testing.T, name string) *Store {
	t.Helper()
	zipped, err := os.ReadFile(name)
	must(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	must(t, err)
	data, err := io.ReadAll(reader)
	must(t, err)
	path := filepath.Join(t.TempDir(), "sweep.db")
	must(t, os.WriteFile(path, data, 0o644))
	s, err := Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func (c contents) addRecord(t *testing.T, bucket, key, sealed []byte) {
	name := string(bucket)
	c["the bucket "+name] = true
	if bytes.Equal(bucket, metaBucket) {
		return
	}
	value, err := unseal(key, sealed)
	must(t, err)
	unpacked := func(packed []byte) []byte {
		data, err := unpack(packed)
		must(t, err)
		return data
	}
	switch {
	case bytes.Equal(bucket, logBucket):
		entry := decoded(t, value)
		if !bytes.Equal(encodeEntry(&entry), value) {
			t.Errorf("entry %x is not written as it was read", key)
		}
		c.addEntry(&entry)
	case bytes.Equal(bucket, runsBucket):
		run, err := decodeRun(key, sealed)
		must(t, err)
		again, err := encodeRun(&run)
		must(t, err)
		c.addKept(t, "run", value, again)
	case bytes.Equal(bucket, documentsBucket):
		if Document(key[numberSize:]) == Manifest {
			c.addKept(t, "manifest", unpacked(value), throughType[trial.Manifest](t, unpacked(value)))
		}
	case bytes.Equal(bucket, detailsBucket) || len(key) == slotSize:
		_, body, err := splitDetail(value)
		must(t, err)
		c.addKept(t, name, unpacked(body), throughType[Detail](t, unpacked(body)))
	default: // a reply, or a change to a checkpoint, whose types are other packages' own
		c.addJSON(t, name, unpacked(value))
	}
}

func (c contents) addEntry(entry *Entry) {
	addTags(c, entryFields, *entry)
	addTags(c, summaryFields, entry.Trial)
	addTags(c, gradeFields, entry.Grades...)
	addTags(c, requestFields, entry.Trial.Requests...)
	for _, grade := range entry.Grades {
		c[fmt.Sprint("caveat ", grade.Caveat)] = true
	}
}

func tagName[T any](tag int) string { return fmt.Sprintf("tag %d of %T", tag, *new(T)) }

func tagNames[T any](list fields[T]) (names []string) {
	for _, f := range list {
		names = append(names, tagName[T](f.tag))
	}
	return names
}

func addTags[T any](c contents, list fields[T], records ...T) {
	for _, record := range records {
		var tail encoder
		list.write(&tail, &record)
		(&decoder{rest: tail}).eachTagged(func(tag int) { c[tagName[T](tag)] = true })
	}
}

func throughType[T any](t *testing.T, stored []byte) []byte {
	var value T
	must(t, json.Unmarshal(stored, &value))
	again, err := json.Marshal(&value)
	must(t, err)
	return again
}

// addKept adds a document, and fails if today's types drop any of its keys, as they would after a renaming.
func (c contents) addKept(t *testing.T, kind string, stored, again []byte) {
	held, kept := contents{}, contents{}
	held.addJSON(t, kind, stored)
	kept.addJSON(t, kind, again)
	for name := range held {
		c[name] = true
		if !kept[name] && name != "manifest.simulated" { // format 1 stored what follows from the models
			t.Errorf("%s is stored, and is no longer read", name)
		}
	}
}

func (c contents) addJSON(t *testing.T, kind string, data []byte) {
	var value any
	must(t, json.Unmarshal(data, &value))
	c.addValue(kind, value)
}

func (c contents) addValue(holder string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			if inner != 0.0 {
				c[holder+"."+key] = true
			}
			c.addValue(key, inner)
		}
	case []any:
		for _, inner := range value {
			c.addValue(holder, inner)
		}
	case string:
		if holder == "kind" || holder == "stop_reason" {
			c[holder+"="+value] = true
		}
	}
}
