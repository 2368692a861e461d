package dev.watchkeeper.transport.internal.http;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.transport.ApiException;
import java.util.LinkedHashSet;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells an observer how each request went, and passes the server's warnings to the log and to whoever asked. */
public final class ObservedTransport implements Transport {
    private static final Logger log = LoggerFactory.getLogger(ObservedTransport.class);
    private static final int WARNINGS_REMEMBERED = 4096;

    private final Transport next;
    private final RequestObserver observer;
    private final Clock clock;

    @GuardedBy("this")
    private final Set<String> logged = new LinkedHashSet<>();

    public ObservedTransport(Transport next, RequestObserver observer, Clock clock) {
        this.next = next;
        this.observer = observer;
        this.clock = clock;
    }

    @Override
    public Call send(Request request) {
        long start = clock.nanos();
        Call call;
        try {
            call = next.send(request);
        } catch (ApiException e) {
            observer.answered(request.method(), 0, clock.nanos() - start, request.isWatch());
            throw e;
        }
        long sentAt = clock.nanos();
        return new ForwardingCall() {
            @Override
            protected Call delegate() {
                return call;
            }

            @Override
            public <R> R read(Reader<R> reader) {
                int code = 0;
                try {
                    code = call.status();
                } finally {
                    observer.answered(request.method(), code, clock.nanos() - sentAt, request.isWatch());
                }
                for (String warning : call.warnings()) {
                    request.onWarning().accept(warning);
                    if (isNew(warning)) {
                        log.warn(
                                "The API server warns of {}: {}",
                                request,
                                SecretValues.current().hideIn(warning));
                    }
                }
                return call.read(reader);
            }
        };
    }

    private synchronized boolean isNew(String warning) {
        boolean known = logged.remove(warning);
        logged.add(warning);
        if (logged.size() > WARNINGS_REMEMBERED) {
            logged.remove(logged.iterator().next());
        }
        return !known;
    }

    @Override
    public void close() {
        next.close();
    }
}
