# An agent with a loop of its own, in any framework. sweep meters its requests, so it gets exact
# costs, transcripts and a hard budget with no accounting code. Needs python3.

# This model needs no key: it searches, and repeats what it finds. For a real one, write
#   provider = "openai"
#   id       = "gpt-5-mini"
model "stand_in" {
  provider = "simulated"
  price    = { input = 1, output = 5 }

  simulation {
    rule {
      match = "(.+)"
      call "found" {
        tool      = "search"
        arguments = { query = "{{1}}" }
      }
      answer = "{{found}}"
    }
  }
}

agent "mine" {
  command = ["python3", "agent.py"]
  metered = true
  io      = "text"
  model   = model.stand_in
  params  = { passages = 1, stem = false } # each key can be an axis
  watch   = ["handbook.txt"]               # a change here, or in agent.py, makes stored trials stale

  max_iterations    = 5
  max_output_tokens = 500
}

suite "handbook" {
  dataset "questions.csv" {
    id     = row.id
    prompt = row.question
    check "contains" { value = row.answer }
  }
  check "tool" { name = "search" }
}

experiment "own-agent" {
  agent  = agent.mine
  suite  = suite.handbook
  budget = 1

  matrix {
    passages = [1, 3]
    stem     = [false, true]
  }

  goal { at_least = 0.9 }
}
