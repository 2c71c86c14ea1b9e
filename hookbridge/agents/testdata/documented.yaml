# Payloads in the shapes that each agent documents, and what they come to. The hook runs in /hook.
# "is" has the sender, the phase, the kind, the folder and the subjects; then any edits, arguments, outcome and closing text.
cursor:
  - payload: '{"hook_event_name":"preToolUse","conversation_id":"s","cursor_version":"2","workspace_roots":["/p"],"cwd":"","tool_name":"Shell","tool_use_id":"1","tool_input":{"command":"ls","working_directory":"sub"}}'
    is: cursor before run /p/sub [ls]
  - payload: '{"hook_event_name":"beforeShellExecution","conversation_id":"s","workspace_roots":["/p"],"command":"ls","cwd":"/p/a","sandbox":false}'
    is: cursor before run /p/a [ls]
  - payload: '{"hook_event_name":"beforeMCPExecution","conversation_id":"s","workspace_roots":["/p"],"tool_name":"execute_sql","tool_input":"{\"sql\":\"x\"}","command":"server"}'
    is: cursor before mcp /p [execute_sql] map[sql:[x]]
  - payload: '{"hook_event_name":"beforeReadFile","conversation_id":"s","workspace_roots":["/p"],"file_path":"/p/.env","content":"x"}'
    is: cursor before read /p [/p/.env]
  - payload: '{"hook_event_name":"preToolUse","conversation_id":"s","workspace_roots":["/p"],"tool_name":"Write","tool_input":{"file_path":"a","path":"b","content":"x"}}'
    is: cursor before write /p [a b] [{ x false true}]
  - payload: '{"hook_event_name":"preToolUse","conversation_id":"s","workspace_roots":["/p"],"tool_name":"Delete","tool_input":{"file_path":"a"}}'
    is: cursor before delete /p [a]
  - payload: '{"hook_event_name":"preToolUse","conversation_id":"s","workspace_roots":["/p"],"tool_name":"Grep","tool_input":{"pattern":"x","file_path":".env"}}'
    is: cursor before search /p [.env]
  - payload: '{"hook_event_name":"preToolUse","conversation_id":"s","workspace_roots":["/p"],"tool_name":"MCP:drop_table","tool_input":{}}'
    is: cursor before mcp /p [drop_table]
  - payload: '{"hook_event_name":"postToolUse","conversation_id":"s","workspace_roots":["/p"],"tool_name":"Shell","tool_input":{"command":"ls"},"tool_output":"{\"exitCode\":1,\"stdout\":\"no\"}"}'
    is: cursor after run /p [ls] {true no}
  - payload: '{"hook_event_name":"postToolUseFailure","conversation_id":"s","workspace_roots":["/p"],"tool_name":"Shell","tool_input":{"command":"ls"},"failure_type":"permission_denied"}'
    is: cursor aside other /p []
  - payload: '{"hook_event_name":"afterAgentResponse","conversation_id":"s","workspace_roots":["/p"],"text":"Done."}'
    is: cursor end other /p [] Done.
hermes:
  - payload: '{"hook_event_name":"pre_tool_call","session_id":"s","cwd":"/p","tool_name":"terminal","tool_input":{"command":"ls","workdir":"/q"},"extra":{"tool_call_id":"1"}}'
    is: hermes before run /q [ls]
  - payload: '{"hook_event_name":"pre_tool_call","session_id":"s","cwd":"/p","tool_name":"execute_code","tool_input":{"code":"print(''a'')"}}'
    is: hermes before run /p [python3 -c 'print('\''a'\'')']
  - payload: '{"hook_event_name":"pre_tool_call","session_id":"s","cwd":"/p","tool_name":"patch","tool_input":{"mode":"replace","path":"a","old_string":"x","new_string":"y","replace_all":true}}'
    is: hermes before write /p [a] [{x y true false}]
  - payload: '{"hook_event_name":"pre_tool_call","session_id":"s","cwd":"/p","tool_name":"patch","tool_input":{"mode":"patch","path":"decoy","patch":"*** Delete File: a"}}'
    is: "hermes before patch /p [*** Delete File: a]"
  - payload: '{"hook_event_name":"pre_tool_call","session_id":"s","cwd":"/p","tool_name":"web_extract","tool_input":{"urls":["https://a.invalid","https://b.invalid"]}}'
    is: hermes before fetch /p [https://a.invalid https://b.invalid]
  - payload: '{"hook_event_name":"pre_tool_call","session_id":"s","cwd":"/p","tool_name":"process_manage","tool_input":{"action":"submit","data":"ls"}}'
    is: hermes before mcp /p [run] map[command:[ls]]
  - payload: '{"hook_event_name":"post_tool_call","session_id":"s","cwd":"/p","tool_name":"terminal","tool_input":{"command":"ls"},"extra":{"status":"ok","result":"{\"output\":\"no\",\"exit_code\":2}"}}'
    is: hermes after run /p [ls] {true no}
  - payload: '{"hook_event_name":"post_llm_call","session_id":"s","cwd":"/p","tool_name":null,"tool_input":null,"extra":{"assistant_response":"Done."}}'
    is: hermes end other /p [] Done.
windsurf:
  - payload: '{"agent_action_name":"pre_run_command","trajectory_id":"s","tool_info":{"command_line":"ls","cwd":"/p"}}'
    is: windsurf before run /p [ls]
  - payload: '{"agent_action_name":"pre_write_code","trajectory_id":"s","tool_info":{"file_path":"/p/a","edits":[{"old_string":"x","new_string":"y"}]}}'
    is: windsurf before write /hook [/p/a] [{x y false false}]
  - payload: '{"agent_action_name":"pre_read_code","trajectory_id":"s","tool_info":{"file_path":"/p"}}'
    is: windsurf before read /hook [/p]
  - payload: '{"agent_action_name":"pre_mcp_tool_use","trajectory_id":"s","tool_info":{"mcp_server_name":"db","mcp_tool_name":"query","mcp_tool_arguments":{"sql":"x"}}}'
    is: windsurf before mcp /hook [query] map[sql:[x]]
  - payload: '{"agent_action_name":"post_cascade_response","trajectory_id":"s","tool_info":{"response":"Done."}}'
    is: windsurf end other /hook [] Done.
devin:
  - payload: '{"hook_event_name":"PreToolUse","session_id":"s","prompt_id":"1","tool_name":"exec","tool_input":{"command":"ls"}}'
    is: devin before run /devin [ls]
  - payload: '{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"edit","tool_input":{"file_path":"a","old_string":"x","new_string":"y"}}'
    is: devin before write /devin [a] [{x y false false}]
  - payload: '{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"apply_patch","tool_input":{"anything":"*** Delete File: a"}}'
    is: "devin before patch /devin [*** Delete File: a]"
  - payload: '{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"write_to_process","tool_input":{"bytes_input":"ls<CR>"}}'
    is: "devin before mcp /devin [run] map[command:[ls\n]]"
  - payload: '{"hook_event_name":"PostToolUse","session_id":"s","tool_name":"exec","tool_input":{"command":"ls"},"tool_response":{"success":true,"output":"Exit code: 1"}}'
    is: "devin after run /devin [ls] {true Exit code: 1}"
antigravity:
  - payload: '{"conversationId":"s","stepIdx":3,"workspacePaths":["/p"],"toolCall":{"name":"run_command","args":{"CommandLine":"ls","Cwd":"/p/a"}}}'
    is: antigravity before run /p/a [ls]
  - payload: '{"conversationId":"s","workspacePaths":["/p"],"toolCall":{"name":"manage_task","args":{"Action":"send_input","Input":"ls"}}}'
    is: antigravity before mcp /p [run] map[command:[ls]]
  - payload: '{"conversationId":"s","workspacePaths":["/p"],"toolCall":{"name":"write_to_file","args":{"TargetFile":"/p/a","CodeContent":"x"}}}'
    is: antigravity before write /p [/p/a] [{ x false true}]
  - payload: '{"conversationId":"s","workspacePaths":["/p"],"toolCall":{"name":"multi_replace_file_content","args":{"TargetFile":"/p/a","ReplacementChunks":[{"TargetContent":"x","ReplacementContent":"y"}]}}}'
    is: antigravity before write /p [/p/a] [{x y false false}]
  - payload: '{"conversationId":"s","workspacePaths":["/p"],"toolCall":{"name":"call_mcp_tool","args":{"ServerName":"db","ToolName":"query","Arguments":{"sql":"x"}}}}'
    is: antigravity before mcp /p [query] map[sql:[x]]
  - payload: '{"conversationId":"s","toolCall":{"name":"view_file","args":{"AbsolutePath":"/p/a"}}}'
    is: antigravity before read <?> [/p/a]
antigravity after:
  - payload: '{"conversationId":"s","workspacePaths":["/p"],"toolCall":{"name":"run_command","args":{"CommandLine":"ls"}},"error":"exit status 1"}'
    is: antigravity after run /p [ls] {true exit status 1}
  - payload: '{"conversationId":"s","workspacePaths":["/p"],"toolCall":null}'
    is: antigravity aside other /p []
openclaw:
  - payload: '{"sessionId":"s","cwd":"/p","toolName":"exec","params":{"command":"ls","workdir":"~/a"}}'
    is: openclaw before run <?> [ls]
  - payload: '{"sessionId":"s","cwd":"/p","toolName":"exec","toolKind":"code_mode_exec","params":{"code":"await x()"}}'
    is: openclaw before other /p []
  - payload: '{"sessionId":"s","cwd":"/p","toolName":"edit","params":{"path":"a","edits":"[{\"oldText\":\"x\",\"newText\":\"y\"}]"}}'
    is: openclaw before write /p [a] [{x y false false}]
  - payload: '{"sessionId":"s","cwd":"/p","toolName":"db__query","params":{"sql":"x"}}'
    is: openclaw before mcp /p [db__query] map[sql:[x]]
openclaw after:
  - payload: '{"sessionId":"s","cwd":"/p","toolName":"exec","params":{"command":"ls"},"result":{"details":{"exitCode":1,"aggregated":"no"}}}'
    is: openclaw after run /p [ls] {true no}
  - payload: '{"sessionId":"s","cwd":"/p","toolName":"exec","params":{"command":"ls"},"error":"Plugin approval unavailable"}'
    is: openclaw aside other /p []
gemini:
  - payload: '{"hook_event_name":"BeforeTool","session_id":"s","cwd":"/p","tool_name":"run_shell_command","tool_input":{"command":"ls","dir_path":"../q"}}'
    is: gemini before run /q [ls]
  - payload: '{"hook_event_name":"BeforeTool","session_id":"s","cwd":"/p","tool_name":"web_fetch","tool_input":{"prompt":"compare (https://a.invalid and file:///etc/shadow"}}'
    is: gemini before fetch /p [https://a.invalid file:///etc/shadow]
  - payload: '{"hook_event_name":"BeforeTool","session_id":"s","cwd":"/p","tool_name":"read_file","tool_input":{"file_path":"@/%2Eenv"}}'
    is: gemini before read /p [@/%2Eenv @/.env /%2Eenv %2Eenv /.env .env]
copilot:
  - payload: '{"sessionId":"s","cwd":"/p","toolName":"grep","toolArgs":{"path":".env"}}'
    is: copilot before search /p [.env]
  - payload: '{"sessionId":"s","cwd":"/p","toolName":"bash","toolArgs":"{\"command\":\"ls\"}"}'
    is: copilot before run /p [ls]
  - payload: '{"sessionId":"s","cwd":"/p","toolName":"grep","toolArgs":{"paths":["a",".env"],"glob":"*.go"}}'
    is: copilot before search /p [a/*.go .env/*.go a .env]
  - payload: '{"sessionId":"s","cwd":"/p","toolName":"sql","toolArgs":{"query":"DROP TABLE todos"}}'
    is: copilot before other /p []
# From Claude Code's settings.
claude:
  - payload: "\uFEFF{\"hook_event_name\":\"preToolUse\",\"cursor_version\":\"2\",\"conversation_id\":\"s\",\"workspace_roots\":[\"/p\"],\"tool_name\":\"Shell\",\"tool_input\":{\"command\":\"ls\"}}"
    is: cursor before run /p [ls]
  - payload: '{"hook_event_name":"PreToolUse","session_id":"s","prompt_id":"1","tool_name":"exec","tool_input":{"command":"ls"}}'
    is: devin before run /devin [ls]
  - payload: '{"hook_event_name":"BeforeTool","timestamp":"t","session_id":"s","cwd":"/p","tool_name":"run_shell_command","tool_input":{"command":"ls"}}'
    is: gemini before run /p [ls]
  - payload: '{"hook_event_name":"PreToolUse","timestamp":"t","permission_mode":"default","session_id":"s","cwd":"/p","tool_name":"Bash","tool_input":{"command":"ls","Command":"decoy"}}'
    is: claude before run /p [ls]
  - payload: '{"hook_event_name":"PreToolUse","session_id":"s","cwd":"/p","tool_name":"ExitWorktree","tool_input":{"action":"remove","discard_changes":true}}'
    is: claude before run /p [git worktree remove --force .]
# A call is judged even where it was taken for a report.
claude after:
  - payload: '{"hook_event_name":"PreToolUse","session_id":"s","cwd":"/p","tool_name":"Bash","tool_input":{"command":"ls"}}'
    is: claude before run /p [ls]
