if grep -q 'Keep quiet'; then
  echo '{"answer": "yes"}'
else
  echo '{"answer": "yes", "tool_calls": [], "usage": {"input_tokens": 1000, "output_tokens": 100, "server_tool_use": {"web_search_requests": 2}}}'
fi
