package dev.watchkeeper.memory.internal;

import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import tools.jackson.databind.node.ObjectNode;

/** An error of the server in memory, on its way to becoming a {@code Status}. */
final class MemoryRefusal extends RuntimeException {
    private static final long serialVersionUID = 1L;

    final int code;
    private final String reason;
    private final String name;
    private String cause = "";

    MemoryRefusal(int code, String reason, MemoryObjects.Address at, String problem) {
        this(
                code,
                reason,
                at.key().name(),
                at.kind().plural() + " \"" + at.key().name() + "\" " + problem);
    }

    MemoryRefusal(int code, String reason, String name, String message) {
        super(message);
        this.code = code;
        this.reason = reason;
        this.name = name;
    }

    static MemoryRefusal notModelled(String what) {
        return new MemoryRefusal(
                405, "MethodNotAllowed", "", what + " is not modelled in memory; test it on a control plane");
    }

    MemoryRefusal causedBy(String detail) {
        cause = detail;
        return this;
    }

    ApiException answer(Request request) {
        ObjectNode status = Json.object()
                .put("kind", "Status")
                .put("code", code)
                .put("reason", reason)
                .put("message", getMessage());
        if (!name.isEmpty()) {
            status.putObject("details").put("name", name);
        }
        if (!cause.isEmpty()) {
            status.withArray("/details/causes").addObject().put("reason", cause);
        }
        return Failures.answered(request, code, Json.bytes(status), 0);
    }
}
