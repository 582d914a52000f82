package result

import "github.com/sweep/sweep/loop"

// Questions are the rows of a dataset, made from conversations that have been had.
type Questions struct {
	Rows []Question `json:"rows"`
	// Warnings say what was left out or changed.
	Warnings []string `json:"warnings"`
}

// A Question is one message of a user, with what came before it.
type Question struct {
	// ID is a hash of History and Prompt.
	ID     string `json:"id"`
	Prompt string `json:"prompt"`
	// Expected is empty, for a person to fill in.
	Expected string `json:"expected"`
	// Answered is the reply that was given, which may be wrong.
	Answered string `json:"answered"`
	// Called names the tools that were called for that reply.
	Called  []string       `json:"called,omitempty"`
	History []loop.Message `json:"history"`
	// System is the system prompt of the time. It is no part of History, since an agent has its own.
	System string `json:"system,omitempty"`
	// Group is the same for the turns of one conversation.
	Group  string `json:"group"`
	Source string `json:"source"` // the file or trial that it came from
}
