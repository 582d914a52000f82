# The model repeats what follows "Say: ". Each description starts with promptfoo 0.126's verdict.
prompts: ["Say: {{said}}"]
providers: ["openai:chat:gpt-4o-mini"]
tests:
  - { description: pass javascript, vars: { said: abc }, assert: [{ type: javascript, value: output.length < 4 }] }
  - { description: fail javascript, vars: { said: abcd }, assert: [{ type: javascript, value: output.length < 4 }] }
  - { description: fail by throwing, vars: { said: a }, assert: [{ type: javascript, value: JSON.parse(output).a }] }
  - { description: fail a low score, vars: { said: a }, assert: [{ type: javascript, value: "0.4", threshold: 0.5 }] }
  - description: pass with the context
    vars: { said: a, more: { n: 2 } }
    assert:
      - type: javascript
        value: |
          const n = context.vars.more.n;
          return { pass: n === 2 && context.prompt === "Say: a", score: 1, reason: "seen" };
  - { description: pass python, vars: { said: a b }, assert: [{ type: python, value: len(output.split()) == 2 }] }
  - { description: fail not-python, vars: { said: a }, assert: [{ type: not-python, value: output == "a" }] }
  - { description: pass a file, vars: { said: a }, assert: [{ type: python, value: "file://grade.py:is_echo" }] }
  - description: pass a transform
    vars: { said: '{"city": "Oslo"}' }
    options: { transform: JSON.parse(output) }
    assert:
      - { type: is-json, value: { type: object, required: [city] } }
      - { type: equals, value: Oslo, transform: output.city }
  - { description: pass equal objects, vars: { said: '{"b":1, "a":2}' }, assert: [{ type: equals, value: { a: 2, b: 1 } }] }
  - { description: pass a lookahead, vars: { said: 5 kg }, assert: [{ type: regex, value: '\d(?= kg)' }] }
  - { description: pass a narrow space, vars: { said: "5\u202fkg" }, assert: [{ type: regex, value: '5\skg' }] }
  - { description: pass contains-json, vars: { said: 'So {"a": 1}.' }, assert: [type: contains-json] }
  - { description: fail contains-json, vars: { said: So a. }, assert: [type: contains-json] }
  - { description: fail levenshtein, vars: { said: kitten }, assert: [{ type: levenshtein, value: sitting, threshold: 2 }] }
  - { description: pass word-count, vars: { said: a b c }, assert: [{ type: word-count, value: { max: 3 } }] }
  - description: pass a test's threshold
    vars: { said: a }
    threshold: 0.7
    assert: [{ type: equals, value: a, weight: 3 }, { type: equals, value: b }]
  - description: fail a test's threshold
    vars: { said: b }
    threshold: 0.7
    assert: [{ type: equals, value: a, weight: 3 }, { type: equals, value: b }]
  - description: pass a set's threshold
    vars: { said: a }
    assert: [{ type: assert-set, threshold: 0.5, assert: [{ type: equals, value: a }, { type: equals, value: b }] }]
