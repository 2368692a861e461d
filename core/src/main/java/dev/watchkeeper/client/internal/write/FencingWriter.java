package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.transport.ApiException;

/** Lets a write out only while the reconcile has the right to make it, and notes those whose outcome is unknown. */
public record FencingWriter(Permit permit, WriteMemory memory, Writer next) implements Writer {
    @Override
    public Written write(Write write) {
        permit.require();

        try {
            return next.write(write.guardedBy(permit::require));
        } catch (RuntimeException e) {
            // What could not be put into a request, such as a name with a slash, has not been sent.
            boolean refused = e instanceof IllegalArgumentException
                    || e instanceof Refusal.Thrown
                    || (e instanceof ApiException api && api.code() / 100 == 4);
            if (!refused && !write.target().key().name().isEmpty()) {
                memory.unsure.put(write.target().id(), write.target());
            }
            throw e;
        }
    }
}
