# Which model, prompt and tools answer a shop's customers well for the least money?
#
#   sweep plan     shows the bill
#   sweep apply    runs the matrix, and draws results/quickstart/pareto.png
#   sweep explain  says why trials fail
#
# The models in models.hcl are simulated, so this needs no key and costs nothing.

variable "repetitions" { default = 3 }

agent "support" {
  model          = model.large
  system         = file("prompts/careful.md")
  servers        = [server.orders, server.policies]
  max_iterations = 5
}

suite "customers" {
  dataset "questions.csv" {
    id     = row.id
    prompt = row.question
    tags   = [row.topic]
    check "number" { value = row.answer }
  }
}

experiment "quickstart" {
  agent       = agent.support # the baseline
  suite       = suite.customers
  repetitions = var.repetitions

  # With a real model, cap the spend in USD:
  # budget = 5

  matrix {
    model   = [model.small, model.medium, model.large]
    system  = { brief = file("prompts/brief.md"), careful = file("prompts/careful.md") }
    servers = { orders = [server.orders], both = [server.orders, server.policies] }
  }

  goal { within = 0.05 } # the cheapest within 5 points of the best
}

# To gate pull requests, add this and run
#   sweep apply --experiment regression --against origin/main
#
# experiment "regression" {
#   agent       = agent.support
#   suite       = suite.customers
#   repetitions = 3
#
#   gate "nothing_broke" { max_broken = 0 }
# }
