package trial

// A Role says who spends money in a trial.
type Role int

// The roles.
const (
	AgentRole Role = iota
	JudgeRole
	ExplainerRole // names the causes of failures, after their trials
	UserRole      // plays the user
	ProposerRole  // rewrites the agent's wording, between trials
)

// roleNames are stored, as in "judge_usd", so none may change.
var roleNames = [...]string{
	AgentRole:     "agent",
	JudgeRole:     "judge",
	ExplainerRole: "explainer",
	UserRole:      "user",
	ProposerRole:  "proposer",
}

// Roles is the number of roles, which count from 0.
const Roles = Role(len(roleNames))

func (r Role) String() string { return roleNames[r] }
