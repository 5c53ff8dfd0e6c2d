"""A host for Cordon: `python3 host.py run audit.js --yes --model NAME`, or call run() with an agent of your own."""
import contextlib, json, os, queue, subprocess, sys, threading

BESIDE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", "dist", "cordon.js")
CORDON = ["node", BESIDE] if os.path.exists(BESIDE) else ["cordon"]
KINDS = {401: "auth", 429: "rate-limit", 500: "server-error", 503: "overloaded", "URLError": "unreachable"}

def run(args, agent, on_line=lambda line, send: None, **popen):
    """Gives the run-ended event. agent(job, ask) does each try in a thread, and should end once job has "cancelled"."""
    cordon = subprocess.Popen([*CORDON, *args, "--backend", "host", "--events"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **popen)
    lock, jobs, todo, threads, line = threading.Lock(), {}, queue.SimpleQueue(), 0, {"status": "failed"}
    def send(message):
        with lock, contextlib.suppress(OSError):  # Cordon exits when the run ends.
            cordon.stdin.write(json.dumps(message).encode() + b"\n")
            cordon.stdin.flush()
    def work():
        while job := todo.get():
            try:
                reply = agent(job, lambda kind, **fields: send({"type": kind, "tryId": job["tryId"], "id": 0, **fields}) or job["answers"].get())
            except Exception as error:
                reply = {"error": {"kind": KINDS.get(getattr(error, "code", type(error).__name__)), "message": repr(error)}}
            if "cancelled" not in jobs.pop(job["tryId"]):
                send({"type": "agent-reply", "tryId": job["tryId"], **reply})
        todo.put(None)  # For the next thread.
    for line in map(json.loads, cordon.stdout):
        on_line(line, send)
        if line.get("type") == "agent-request":
            todo.put(jobs.setdefault(line["tryId"], {**line, "answers": queue.SimpleQueue()}))
            if len(jobs) > threads:
                threads += 1
                threading.Thread(target=work, daemon=True).start()
        elif line.get("type") in ("authorization", "tool-result"):
            jobs[line["tryId"]]["answers"].put(line)
        elif line.get("type") == "agent-cancel":
            jobs.get(line["tryId"], {})["cancelled"] = True
    todo.put(None)
    return {**(line if line.get("type") in ("run-ended", None) else {"status": "failed"}), "exit": cordon.wait()}

def chat(job, ask):
    """One try, on the Chat Completions server at OPENAI_BASE_URL, with the tools that Cordon lends."""
    from urllib.request import Request, urlopen
    request, headers = job["request"], {"Content-Type": "application/json", "Authorization": f"Bearer {os.getenv('OPENAI_API_KEY')}"}
    shape = f"\n\nAnswer with JSON that fits {json.dumps(request['schema'])}" if "schema" in request else ""
    messages = [{"role": "system", "content": job["instructions"]}, {"role": "user", "content": request["prompt"] + shape}]
    tools = [{"type": "function", "function": {"name": t["name"], "description": t["description"], "parameters": t["inputSchema"]}} for t in job["tools"]]
    while ask("authorize-turn")["allowed"]:  # Not once the try is cancelled.
        body = json.dumps({"model": request.get("model"), "messages": messages, **({"tools": tools} if tools else {})})
        with urlopen(Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body.encode(), headers)) as response:
            messages.append(said := json.load(response)["choices"][0]["message"])
        if not said.get("tool_calls"):
            return {"text": said["content"]}
        for call in said["tool_calls"]:
            result = ask("tool-call", tool=call["function"]["name"], input=json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result["text"]})

if __name__ == "__main__":
    end = run([*sys.argv[1:], "--lend-tools"], chat) if os.getenv("OPENAI_BASE_URL") else sys.exit("Set OPENAI_BASE_URL.")
    print(json.dumps(end.get("result")))
    sys.exit(end["exit"])
