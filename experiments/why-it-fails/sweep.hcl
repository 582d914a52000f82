# A library's agent has three faults. Can they be found without reading a transcript?
#
#   sweep apply
#   sweep explain --variant agent=faulty
#   sweep explain --variant agent=faulty --variant agent=patient
#
# 1. The loans server gives an error for the books of the annex, whose numbers start at 900.
# 2. A question about an author takes three iterations, and max_iterations allows two.
# 3. The model gives a number of pages in bold, which `exact` does not accept.
#
# The model is simulated, so this needs no key. It also slips now and then, for no reason.

model "librarian" {
  provider = "simulated"
  id       = "librarian"
  price    = { input = 1, output = 5 }

  simulation {
    accuracy = 0.97

    rule {
      match = "shelf is book (\\d+)"
      call "book" {
        tool      = "find_book"
        arguments = { number = "{{1}}" }
      }
      answer = "{{book.shelf}}"
    }
    rule {
      match = "copies of book (\\d+)"
      call "copies" {
        tool      = "count_copies"
        arguments = { number = "{{1}}" }
      }
      answer = "{{copies}}"
    }
    rule {
      match = "author of book (\\d+)"
      call "book" {
        tool      = "find_book"
        arguments = { number = "{{1}}" }
      }
      call "author" {
        tool      = "find_author"
        arguments = { number = "{{book.author}}" }
      }
      answer = "{{author.born}}"
    }
    rule {
      match = "pages has book (\\d+)"
      call "book" {
        tool      = "find_book"
        arguments = { number = "{{1}}" }
      }
      answer = "**{{book.pages}}**"
    }
  }
}

server "catalogue" {
  tool "find_book" {
    description = "Looks up a book: its shelf, its pages and its author's number."
    parameters  = { number = "integer" }
    expr        = "let n = int(args.number); {shelf: n % 7 + 1, pages: n * 2, author: n + 400}"
  }

  tool "find_author" {
    description = "Looks up the year in which an author was born."
    parameters  = { number = "integer" }
    expr        = "{born: int(args.number) + 1400}"
  }
}

server "loans" {
  tool "count_copies" {
    description = "Counts the copies of a book that are not on loan."
    parameters  = { number = "integer" }
    expr        = "args.number < 900 ? int(args.number) % 5 + 1 : fail('the annex is not connected')"
  }
}

agent "faulty" {
  model          = model.librarian
  servers        = [server.catalogue, server.loans]
  max_iterations = 2
}

agent "patient" {
  model          = model.librarian
  servers        = [server.catalogue, server.loans]
  max_iterations = 5
}

suite "readers" {
  dataset "questions.csv" {
    id     = row.id
    prompt = row.question
    check "exact" { value = row.expected }
  }
}

experiment "why-it-fails" {
  agent       = [agent.faulty, agent.patient]
  suite       = suite.readers
  repetitions = 3
}
