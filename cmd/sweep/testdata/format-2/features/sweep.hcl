# Between them, these experiments leave every kind of record that format 2 added. The store also has a run that a repair
# could not save, and runs of experiments that have since left the file. All its charts but one were deleted, for size.
#
# An address is a secret, so that it is no part of an identity.

model "chat" {
  provider            = "openai"
  id                  = "chat"
  base_url            = secret("CHAT_URL")
  api_key             = secret("KEY")
  price               = { input = 2, output = 8, cache_read = 0.5 }
  price_service_tiers = { flex = { input = 1, output = 4 } }
}

model "advised" {
  provider        = "anthropic"
  id              = "advised"
  base_url        = secret("ADVISED_URL")
  api_key_command = ["echo", "no-real-key"]
  price           = { input = 3, output = 15 }
}

model "embed" {
  provider = "openai"
  id       = "embed"
  base_url = secret("CHAT_URL")
  api_key  = secret("KEY")
  price    = { input = 0.1, output = 0 }
}

model "listed" { # priced by prices.txt
  provider = "anthropic"
  id       = "claude-listed"
}

model "cloud" {
  provider = "anthropic"
  id       = "claude-cloud"
  platform = "vertex"
  region   = "europe-west1"
  project  = "shop"
  api_key  = secret("KEY")
  price    = { input = 3, output = 15 }
}

model "clerk" {
  provider = "simulated"
  id       = "clerk"
  price    = { input = 1, output = 5 }

  simulation {
    accuracy = 0.5

    effect {
      match    = "Copy the number"
      accuracy = 0.5
    }
    rule {
      match = "part (\\d+)"
      call "stock" {
        tool      = "count"
        arguments = { part = "{{1}}" }
      }
      answer = "{{stock}}"
    }
  }
}

model "proposer" {
  provider = "simulated"
  id       = "proposer"
  price    = { input = 3, output = 15 }

  simulation {
    rule {
      match  = "\"current\":\"[^\"]*Copy the number"
      answer = jsonencode({ reasoning = "It can be shorter.", text = "Copy the number." })
    }
    rule {
      match  = "\"current\""
      answer = jsonencode({ reasoning = "The tool was right.", text = "You answer questions about the warehouse, for its staff. Copy the number that the tool returns." })
    }
  }
}

model "assistant" {
  provider = "simulated"
  id       = "assistant"
  price    = { input = 1, output = 5 }

  simulation { fallback = "Goodbye." }
}

model "customer" {
  provider = "simulated"
  id       = "customer"
  price    = { input = 0.5, output = 2 }

  simulation {
    rule {
      match  = "How can I help"
      answer = "Cancel order 7."
    }
    rule {
      match  = "It is cancelled"
      answer = "Thank you. ###STOP###"
    }
  }
}

server "stock" {
  tool "count" {
    parameters = { part = "integer" }
    expr       = "args.part * 3"
  }
}

server "desk" {
  state = { orders = {}, refunds = [] }

  tool "cancel" {
    parameters = { id = "string" }
    expr       = "append(state.refunds, args.id); set(state.orders[args.id], 'cancelled')"
  }
}

agent "clerk" {
  model             = model.clerk
  system            = "You answer questions about the warehouse, for its staff."
  servers           = [server.stock]
  max_output_tokens = 100
}

suite "parts" {
  dataset "parts.csv" {
    id     = row.part
    prompt = "Count part ${row.part}"
    check "number" { value = row.part * 3 }
  }
}

# Service tiers, billed dollars, extras, all that a question can bring, scores, and a model's diagnosis.

agent "rich" {
  model               = model.chat
  system              = "Answer in {{row.language}}."
  history             = [{ role = "user", content = "2 + 2?" }, { role = "assistant", content = "4" }]
  server_instructions = true
  max_output_tokens   = 100
}

suite "rich" {
  judge = model.chat

  question "picture" {
    prompt      = "What is the capital?"
    attachments = ["dot.png", "page.pdf"]
    row         = { language = "Dutch" }
    tags        = ["seen"]
    group       = "capitals"
    check "exact" { value = "Oslo" }
  }
  question "weather" {
    history = [{ role = "user", content = "I am in Oslo." }, { role = "assistant", content = "Welcome." }]
    prompt  = "Do I need a coat?"
    row     = { language = "English" }
    tools   = [{ name = "forecast", description = "The weather.", parameters = { city = "string" }, result = "rain" }]
    check "tool" {
      name   = "forecast"
      weight = 3
    }
  }
  question "talk" {
    prompt = "Where are you?"
    row    = { language = "English" }

    user {
      model        = model.chat
      instructions = "Keep talking."
      max_turns    = 2
    }
    check "contains" {
      value = "Oslo"
      turn  = "all"
    }
  }
  check "judge" {
    name         = "tone"
    reference    = "Oslo, I believe."
    rubric       = "Is polite."
    service_tier = "flex"
    required     = false
  }
}

experiment "rich" {
  agent   = agent.rich
  suite   = suite.rich
  quality = "score"
  matrix { service_tier = [null, "flex"] }
}

# A metered program, whose requests go to three models.

agent "metered" {
  command = ["sh", "metered.sh"]
  version = "1"
  metered = true
  io      = "text"
  model   = model.chat
  models  = { planner = model.advised, embed = model.embed }
}

suite "plain" {
  question "capital" {
    prompt = "What is the capital?"
    check "contains" { value = "Oslo" }
  }
}

experiment "metered" {
  agent = agent.metered
  suite = suite.plain
}

# Programs that count for themselves, or do not.

agent "counting" {
  command = ["sh", "counting.sh"]
}

suite "calls" {
  question "said" { prompt = "Say which tools you call." }
  question "unsaid" { prompt = "Keep quiet." }
  check "tool" {
    name   = "delete"
    negate = true
  }
}

experiment "counting" {
  agent  = agent.counting
  suite  = suite.calls
  budget = 1
  matrix { model = [model.listed, model.cloud] }
}

# Derived trials, a retry, a part, and a generation that two experiments share.

suite "few" {
  judge = model.judge

  dataset "parts.csv" {
    sample = 3
    id     = row.part
    prompt = "Count part ${row.part}"
    check "number" { value = row.part * 3 }
  }
  check "tool" { name = "stock/count" }
  check "judge" { rubric = "Is short." }
}

experiment "limits" {
  agent = agent.clerk
  suite = suite.few
  matrix { max_iterations = [1, 2, 5] }
}

# The ways in which an experiment picks its trials.

experiment "search" {
  agent   = agent.clerk
  suite   = suite.parts
  design  = "search"
  samples = 4
  budget  = 0.02
  holdout = 0.3

  matrix {
    instructions = { none = [], copy = ["Copy the number."] }
    temperature  = [0.1, 0.2, 0.3]
  }
}

experiment "optimize" {
  agent  = agent.clerk
  suite  = suite.parts
  budget = 0.5

  optimize {
    proposer          = model.proposer
    max_candidates    = 4
    max_output_tokens = 200
  }
}

experiment "early" {
  agent      = agent.clerk
  suite      = suite.parts
  stop_early = true
  baseline   = "instructions=none"

  matrix { instructions = { none = [], copy = ["Copy the number, please."] } }
  gate "no_worse" { margin = 0.2 }
}

# Unfinished trials. sweep was killed during the last request of the second conversation, the second turn of each
# outside agent, and the audit's second request.

agent "support" {
  model   = model.chat
  servers = [server.desk]
}

suite "desk" {
  question "cancel" {
    state       = { orders = { "7" = "open" } }
    attachments = ["dot.png"]

    user {
      model             = model.customer
      instructions      = "You want to cancel order 7."
      max_turns         = 4
      max_output_tokens = 20
    }
    check "expr" { expr = "state.orders['7'] == 'cancelled' && len(state.refunds) == 1" }
  }
}

experiment "conversation" {
  agent       = agent.support
  suite       = suite.desk
  repetitions = 2
}

agent "command" {
  command = ["metered-agent", "any"] # a program of the tests
  version = "1"
  metered = true
  io      = "text"
  model   = model.assistant
}

agent "deployed" {
  url     = secret("AGENT_URL")
  headers = { Authorization = "Bearer ${secret("KEY")}" }
  model   = model.assistant
}

suite "turns" {
  question "two" {
    turns = ["first", "second"]
    check "contains" { value = "Goodbye" }
  }
}

experiment "killed" {
  agent = [agent.command, agent.deployed]
  suite = suite.turns
}

agent "tester" {
  model = model.chat
}

audit "stock" {
  tester  = agent.tester
  brief   = "Count part 4"
  budget  = 1
  servers = [server.stock]
}
