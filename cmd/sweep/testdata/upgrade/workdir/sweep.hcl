# A command check of an isolated workdir, which cannot be asked again without running the trial.

model "m" {
  provider = "simulated"
  price    = { input = 1, output = 1 }
}

server "files" {
  command   = ["sh", "server.sh"]
  workdir   = "data"
  isolation = "trial"
}

agent "a" {
  model   = model.m
  servers = [server.files]
}

suite "s" {
  dataset "questions.csv" {
    prompt = row.prompt
    check "command" { command = ["sh", "-c", "test -f \"$SWEEP_WORKDIR/note\""] }
  }
}

experiment "e" {
  agent = agent.a
  suite = suite.s
}
