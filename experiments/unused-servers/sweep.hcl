# What do servers cost that an agent never calls? Their tools' schemas ride along on every request.
#
#   sweep apply
#   sweep compare agent=lean agent=loaded

model "simulated" {
  provider = "simulated"
  price    = { input = 2, output = 10 }

  simulation {
    accuracy         = 1
    reasoning_tokens = 40

    rule {
      match = "part (P\\d+)"
      call "stock" {
        tool      = "count_stock"
        arguments = { part = "{{1}}" }
      }
      answer = "In stock: {{stock}}"
    }
  }
}

server "stock" {
  data = { for row in csvdecode(file("stock.csv")) : row.part => row.count }

  tool "count_stock" {
    description = "Counts the units of a part in the warehouse."
    parameters  = { part = "string" }
    expr        = "data[args.part] ?? fail('no such part')"
  }
}

server "calendar" {
  tool "list_events" {
    description = "Lists the events between two times, with their titles, places and guests, earliest first."
    parameters  = { from = "string", to = "string", calendar = "string?", limit = "integer?" }
    expr        = "[]"
  }
  tool "create_event" {
    description = "Creates an event and invites its guests. Times are in RFC 3339, with their time zone."
    parameters  = { title = "string", from = "string", to = "string", place = "string?", notes = "string?" }
    expr        = "'created'"
  }
}

server "tickets" {
  tool "search_tickets" {
    description = "Finds support tickets by words in their title or body, optionally by status or owner."
    parameters  = { query = "string", status = "string?", owner = "string?", limit = "integer?" }
    expr        = "[]"
  }
  tool "update_ticket" {
    description = "Changes a ticket's status, priority or owner, and adds a comment that the customer can read."
    parameters  = { id = "string", status = "string?", priority = "integer?", owner = "string?", comment = "string?" }
    expr        = "'updated'"
  }
}

agent "lean" {
  model   = model.simulated
  servers = [server.stock]
}

agent "loaded" {
  model   = model.simulated
  servers = [server.stock, server.calendar, server.tickets]
}

suite "stock" {
  dataset "stock.csv" {
    id     = row.part
    prompt = "How many units of part ${row.part} are in stock?"
    check "number" { value = row.count }
  }
}

experiment "unused-servers" {
  agent       = [agent.lean, agent.loaded]
  suite       = suite.stock
  repetitions = 2
  baseline    = "agent=lean"
}
