ask() { curl -sS "$OPENAI_BASE_URL/$1" -H "Authorization: Bearer $OPENAI_API_KEY" -d "$2"; }
ask embeddings '{"model": "embed", "input": "capital"}' > /dev/null
ask chat/completions '{"model": "planner", "messages": [{"role": "user", "content": "Plan."}]}' > /dev/null
ask chat/completions '{"model": "any", "messages": [{"role": "user", "content": "What is the capital?"}]}'
