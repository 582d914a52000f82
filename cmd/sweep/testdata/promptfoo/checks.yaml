# The model repeats what follows "Say: ". Each description starts with promptfoo 0.126's verdict.
prompts: ["Say: {{said}}"]
providers: ["openai:chat:gpt-4o-mini"]
assertionTemplates:
  oslo: { type: contains, value: Oslo }
defaultTest:
  assert:
    - { type: not-contains, value: sorry }
tests:
  - { description: pass contains, vars: { said: In Oslo. }, assert: [$ref: "#/assertionTemplates/oslo"] }
  - { description: fail contains by case, vars: { said: In oslo. }, assert: [$ref: "#/assertionTemplates/oslo"] }
  - { description: fail the default, vars: { said: "Oslo, sorry" }, assert: [$ref: "#/assertionTemplates/oslo"] }
  - description: pass without the default
    vars: { said: "Oslo, sorry" }
    options: { disableDefaultAsserts: true }
    assert: [$ref: "#/assertionTemplates/oslo"]
  - { description: fail a curly quote, vars: { said: It’s }, assert: [{ type: contains, value: It's }] }
  - { description: pass icontains, vars: { said: ÅLESUND }, assert: [{ type: icontains, value: ålesund }] }
  - { description: pass equals a number, vars: { said: 42 }, assert: [{ type: equals, value: 42 }] }
  - { description: fail equals with a space, vars: { said: "Oslo " }, assert: [{ type: equals, value: Oslo }] }
  - description: pass a variable in a value
    vars: { city: Oslo, said: "To {{city}}" }
    assert: [{ type: equals, value: "To {{ city }}" }]
  - description: pass marks that are only text
    vars: { said: '${x} %{y} "\ ''' }
    assert: [{ type: starts-with, value: '${x} %{y} "\ ''' }]
  - { description: fail starts-with, vars: { said: In Oslo }, assert: [{ type: starts-with, value: Oslo }] }
  - { description: pass any, vars: { said: b }, assert: [{ type: contains-any, value: [a, b] }] }
  - { description: fail all, vars: { said: b }, assert: [{ type: contains-all, value: [a, b] }] }
  - { description: pass not all, vars: { said: B }, assert: [{ type: not-icontains-all, value: "a, b" }] }
  - { description: pass regex, vars: { said: Gate 12 }, assert: [{ type: regex, value: '^Gate \d{2}$' }] }
  - { description: fail regex, vars: { said: "Gate 12\nor 13" }, assert: [{ type: regex, value: '^Gate \d{2}$' }] }
  - { description: pass is-json, vars: { said: '{"a": 1}' }, assert: [type: is-json] }
  - { description: fail is-json in a fence, vars: { said: "```json\n{}\n```" }, assert: [type: is-json] }
  - { description: pass not-is-json, vars: { said: Oslo }, assert: [type: not-is-json] }
  - description: fail a schema
    vars: { said: '{"a": 1}' }
    assert: [{ type: is-json, value: { type: object, required: [b] } }]
  - description: pass a failure that weighs nothing
    vars: { said: a }
    assert: [{ type: equals, value: a }, { type: equals, value: b, weight: 0 }]
  - description: fail a set
    vars: { said: a }
    assert: [{ type: assert-set, assert: [{ type: equals, value: a }, { type: equals, value: b }] }]
  - { description: pass each of a list, vars: { said: [a1, a2] }, assert: [{ type: starts-with, value: a }] }
  - { description: fail cost, vars: { said: a }, assert: [{ type: cost, threshold: 0.000000001 }] }
  - { description: pass cost, vars: { said: a }, assert: [{ type: cost, threshold: 0.1 }] }
  - file://checks.csv
