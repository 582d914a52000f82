# An agent written in another framework: any program that reads and writes one JSON object.
# Each key of its params can be an axis. Needs python3.

# The model prices the usage that the program reports. This program calls none,
# so its figures are marked as simulated.
model "stand_in" {
  provider = "simulated"
  price    = { input = 1, output = 5 }
}

agent "mine" {
  command = ["python3", "agent.py"]
  model   = model.stand_in
  params  = { passages = 1, stem = false }
  watch   = ["handbook.txt"] # a change here, or in agent.py, makes stored trials stale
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
  agent = agent.mine
  suite = suite.handbook

  matrix {
    passages = [1, 3]
    stem     = [false, true]
  }

  goal { at_least = 0.9 }
}
