package family

// Checked is when the table was last compared with its sources: the Python SDKs openai 3.76, anthropic 2.25,
// google-genai 3.12 and mistralai 3.14, and, where those are silent, the live findings in Pydantic AI 2.84's profiles.
const Checked = "2026-12-27"

const (
	lowToHigh  = "low medium high"
	lowToXHigh = "low medium high xhigh"
	lowToMax   = "low medium high xhigh max"
)

// table is searched in order. A pattern matches the start of a model's name, up to a dash or the end.
// A name that no row matches is sent what the file asks for.
var table = []Family{
	// OpenAI.
	{
		pattern: `gpt-6(\.[23])?-astra|gpt-6\.[12]-sol`, Efforts: lowToMax, Reasons: true,
		Sampling: RefusedWhileReasoning, Chat: ToolsWithoutReasoning, Cache: ByTTL, MaxOutput: 128_000,
	},
	{
		pattern: `gpt-5\.6|gpt-6-(sol|luna)|gpt-6\.1-terra`, Efforts: "none " + lowToMax, Reasons: true,
		Sampling: RefusedWhileReasoning, Chat: ToolsWithoutReasoning, Cache: ByTTL, MaxOutput: 128_000,
	},
	{pattern: `gpt-5\.([7-9]|\d\d+)|gpt-[6-9](\.\d+)?`, Cache: ByTTL},
	{
		pattern: `gpt-5\.5-pro`, Efforts: "medium high xhigh", Reasons: true,
		Sampling: RefusedWhileReasoning, Chat: NotServed, Cache: DayOnly,
	},
	{
		pattern: `gpt-5\.5`, Efforts: "none " + lowToXHigh, Reasons: true,
		Sampling: RefusedWhileReasoning, Chat: ToolsWithoutEffort, Cache: DayOnly, MaxOutput: 128_000,
	},
	{
		pattern: `gpt-5\.[24]-pro`, Efforts: "medium high xhigh", Reasons: true,
		Sampling: RefusedWhileReasoning, Chat: NotServed,
	},
	{
		pattern: `gpt-5\.4`, Efforts: "none " + lowToXHigh,
		Sampling: RefusedWhileReasoning, Chat: ToolsWithoutReasoning, MaxOutput: 128_000,
	},
	{pattern: `gpt-5\.[123]-chat`, Efforts: "medium", Reasons: true, Sampling: RefusedWhileReasoning},
	{pattern: `gpt-5(\.1)?-codex`, Reasons: true, Sampling: RefusedWhileReasoning, Chat: NotServed},
	{pattern: `gpt-5\.[23]-codex`, Efforts: "none " + lowToXHigh, Sampling: RefusedWhileReasoning, Chat: NotServed},
	{pattern: `gpt-5\.[123]`, Efforts: "none " + lowToXHigh, Sampling: RefusedWhileReasoning, MaxOutput: 128_000},
	{pattern: `gpt-5-(chat|search)`, Efforts: NoEffort},
	{pattern: `gpt-5-pro`, Efforts: "high", Reasons: true, Sampling: RefusedWhileReasoning, Chat: NotServed},
	{
		pattern: `gpt-5`, Efforts: "minimal " + lowToHigh, Reasons: true,
		Sampling: RefusedWhileReasoning, MaxOutput: 128_000,
	},
	{pattern: `o[13]-pro`, Efforts: lowToHigh, Reasons: true, Sampling: RefusedWhileReasoning, Chat: NotServed},
	{pattern: `o[134]`, Efforts: lowToHigh, Reasons: true, Sampling: RefusedWhileReasoning},
	{pattern: `gpt-4\.1`, Efforts: NoEffort, MaxOutput: 32_768},
	{pattern: `gpt-4o-2024-05-13|gpt-4-turbo|gpt-3\.5-turbo`, Efforts: NoEffort, MaxOutput: 4096},
	{pattern: `gpt-4o`, Efforts: NoEffort, MaxOutput: 16_384},

	// Anthropic.
	{
		pattern: `claude-(fable|mythos)-5-[12]|claude-opus-5-[56]|claude-sonnet-5-6`, Efforts: lowToMax,
		Sampling: Refused, Thinking: "adaptive", NoForcedTool: true, BindsThinking: true, MaxOutput: 128_000,
	},
	{
		pattern: `claude-sonnet-5-5`, Efforts: lowToMax, Sampling: Refused, Thinking: "adaptive between_tools",
		NoForcedTool: true, BindsThinking: true, MaxOutput: 128_000,
	},
	{
		pattern: `claude-haiku-5-5`, Efforts: lowToMax,
		Sampling: Refused, Thinking: "adaptive disabled", BindsThinking: true, MaxOutput: 128_000,
	},
	{pattern: `claude-[a-z]+-(5-\d|[6-9])`, BindsThinking: true},
	{pattern: `claude-(fable|mythos)-5`, Efforts: lowToMax, Sampling: Refused, Thinking: "adaptive", MaxOutput: 128_000},
	{
		pattern: `claude-(opus|sonnet)-5|claude-opus-4-[78]`, Efforts: lowToMax,
		Sampling: Refused, Thinking: "adaptive disabled", MaxOutput: 128_000,
	},
	{pattern: `claude-(opus|sonnet)-4-6`, Efforts: lowToHigh + " max", Sampling: OneOfTwo, MaxOutput: 128_000},
	{pattern: `claude-opus-4-5`, Efforts: lowToHigh, Sampling: OneOfTwo, Thinking: "enabled disabled", MaxOutput: 64_000},
	{
		pattern: `claude-(sonnet|haiku)-4-5`, Efforts: NoEffort,
		Sampling: OneOfTwo, Thinking: "enabled disabled", MaxOutput: 64_000,
	},
	{pattern: `claude-opus-4-(0|1|2025\d+)|claude-opus-4$|claude-4-opus`, MaxOutput: 32_000, MaxUnstreamed: 8192},
	{pattern: `claude-3-5`, Efforts: NoEffort, MaxOutput: 8192},
	{pattern: `claude-3-(haiku|opus|sonnet)`, Efforts: NoEffort, MaxOutput: 4096},

	// Google.
	{pattern: `gemini-4-(hydrogen|neon)`, Efforts: lowToXHigh, Sampling: Ignored},
	{pattern: `gemini-3\.[78]-flash|gemini-4-(argon|carbon)`, Efforts: lowToHigh, Sampling: Ignored},
	{pattern: `gemini-3\.[56]-flash`, Efforts: "minimal " + lowToHigh, Sampling: Ignored},
	{pattern: `gemini-3\.([6-9]|\d\d+)|gemini-[4-9](\.\d+)?`, Sampling: Ignored},
	{pattern: `gemini-3\.1-pro`, Efforts: lowToHigh},
	{pattern: `gemini-3-pro`, Efforts: "low high"},
	{pattern: `gemini-3(\.\d)?`, Efforts: "minimal " + lowToHigh},
	{pattern: `gemini-2(\.\d)?`, BudgetOnly: true},

	// Others that speak Chat Completions.
	{pattern: `deepseek-reasoner`, Sampling: Ignored, NeedsReasoning: true},
	{pattern: `deepseek-(flash|v[4-9](\.\d+)?)`, NeedsReasoning: true},
	{pattern: `(open-|labs-)?(mis|minis|mix|pix|magis|devs|codes)tral[\d.]*`, NoUserAfterTool: true},
}
