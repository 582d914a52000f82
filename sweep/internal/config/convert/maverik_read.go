package convert

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// maverikConfig is the files of a MAVERIK config folder, whose top-level keys do not overlap.
type maverikConfig struct {
	DefaultModelID string
	DefaultAgent   string
	Models         []maverikModel
	Agents         []maverikAgent
	Servers        []struct {
		Name, Endpoint string
		Headers        map[string]*scalar
	}
	ToolCosts []struct {
		MCPServer, Tool   string
		CostPerInvocation float64
	}
	Overrides []struct {
		AgentID, MCPServer, Tool string
		Description              *string
	}

	dir    string
	suites []maverikSuite
	notes  []string // on what is not carried over
}

type maverikModel struct {
	ID, Provider, Model, Endpoint, APIKey string
	SupportsTools                         *bool

	InputPricePerMTok, OutputPricePerMTok                             *float64
	CacheReadMultiplier, CacheWriteMultiplier, CacheWrite1hMultiplier *float64
}

type maverikAgent struct {
	ID, Model, LoopType, SystemPrompt, PromptCachingTTL string
	MCPServers                                          []string
	MaxIterations                                       int
	PromptCaching                                       bool
}

type maverikSuite struct {
	ID, JudgeModel string
	Agents         []string
	Questions      []maverikQuestion
}

type maverikQuestion struct {
	ID, Text  string
	Criterion struct {
		Type, Expected, Pattern, Rubric, JudgeModel string
		CaseSensitive                               bool
	}
}

func readMaverik(dir string) (*maverikConfig, error) {
	if info, err := os.Stat(filepath.Join(dir, "config")); err == nil && info.IsDir() {
		dir = filepath.Join(dir, "config")
	}
	c := &maverikConfig{dir: dir}
	for _, name := range []string{"llm-models", "agents", "mcp-servers", "tool-costs", "capability-overrides"} {
		// MAVERIK itself starts from the examples.
		err := readJSON(filepath.Join(dir, name+".json"), c, &c.notes)
		if errors.Is(err, os.ErrNotExist) {
			err = readJSON(filepath.Join(dir, name+".example.json"), c, &c.notes)
		}
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
	}
	if len(c.Models) == 0 || len(c.Agents) == 0 {
		return nil, fmt.Errorf("%s has no llm-models.json and agents.json with entries; "+
			"give a MAVERIK config folder, or an mcpServers JSON file", dir)
	}
	entries, err := os.ReadDir(filepath.Join(dir, "maverik-suites"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if id, isJSON := strings.CutSuffix(entry.Name(), ".json"); isJSON && !strings.HasPrefix(id, ".") {
			suite := maverikSuite{ID: id}
			if err := readJSON(filepath.Join(dir, "maverik-suites", entry.Name()), &suite, &c.notes); err != nil {
				return nil, err
			}
			c.suites = append(c.suites, suite)
		}
	}
	return c, nil
}

func readJSON[T any](path string, into *T, notes *[]string) error {
	text, err := readText(path)
	if err != nil {
		return err
	}
	data, err := standardize(text)
	if err == nil {
		err = decode(data, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if keys := unreadKeys[T](data); len(keys) > 0 {
		*notes = append(*notes, filepath.Base(path)+": not carried over: "+keyList(keys))
	}
	return nil
}

// systemPrompt is the agent's own, or else that of its file.
func (c *maverikConfig) systemPrompt(agent maverikAgent) (string, error) {
	if agent.SystemPrompt != "" || !filepath.IsLocal(agent.ID) {
		return agent.SystemPrompt, nil
	}
	text, err := readText(filepath.Join(c.dir, "prompts", "agent", agent.ID+".md"))
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	}
	return text, err
}
