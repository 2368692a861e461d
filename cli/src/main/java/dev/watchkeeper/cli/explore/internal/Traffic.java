package dev.watchkeeper.cli.explore.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.testkit.internal.run.ApiPath;
import dev.watchkeeper.testkit.internal.run.Front;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.apache.hc.core5.http.NameValuePair;

/** The requests of one life of the operator. Thread-safe. */
final class Traffic {
    /** Marks a ConfigMap or an Endpoints that older clients elect by. */
    private static final String LOCK = "control-plane.alpha.kubernetes.io/leader";

    final String token = UUID.randomUUID().toString();
    private final Front front;
    private final Consumer<String> afterWrite;
    private final Set<String> locks = ConcurrentHashMap.newKeySet();
    private final AtomicInteger underWay = new AtomicInteger();
    private volatile long lastActivity = System.nanoTime();
    private volatile boolean retryDue;
    private volatile boolean written;

    /** {@code afterWrite} is given the body of each write that succeeds. */
    Traffic(Front front, Consumer<String> afterWrite) {
        this.front = front;
        this.afterWrite = afterWrite;
    }

    boolean admits(String authorization) {
        return authorization.equals("Bearer " + token);
    }

    Call send(Request request) {
        ApiPath path = ApiPath.of(request.path());
        boolean write = path != null && path.isStoredBy(request);
        if (path != null && (path.plural().matches("leases|customresourcedefinitions") || isLock(request, path))) {
            return write ? sendAside(request, path) : front.send(request);
        }
        underWay.incrementAndGet();
        boolean counts = write && !requireNonNull(path).plural().equals("events");
        try {
            Call answer = front.send(request);
            if (counts) {
                written = true;
                retryDue = false;
                afterWrite.accept(textOf(request));
            }
            return answer;
        } catch (ApiException e) {
            retryDue |= counts && (e.code() == 0 || e.code() == 409 || e.code() >= 500);
            throw e;
        } finally {
            noteActivity();
            underWay.decrementAndGet();
        }
    }

    private boolean isLock(Request request, ApiPath path) {
        return locks.contains(request.path().replaceFirst("\\?.*", ""))
                || (path.plural().matches("configmaps|endpoints")
                        && textOf(request).contains(LOCK));
    }

    private static String textOf(Request request) {
        return request.body() == null ? "" : new String(request.body().bytes(), ISO_8859_1);
    }

    private Call sendAside(Request request, ApiPath path) {
        Call answer = front.sendAside(request);
        if (!path.namespace().isEmpty() && !request.method().equals("DELETE")) {
            locks.add(path.object(ApiPath.keyOf(answer.read(Json::tree))));
        }
        return answer;
    }

    void noteCommand(ApiPath path) {
        noteActivity();
        front.noteCommand(path.name() + " "
                + path.query().values().stream()
                        .filter(pair -> pair.getName().equals("command"))
                        .map(NameValuePair::getValue)
                        .toList());
    }

    void noteActivity() {
        lastActivity = System.nanoTime();
    }

    /** Since the last request or watch event, other than for an election. */
    Duration silence() {
        return underWay.get() > 0 ? Duration.ZERO : Clock.SYSTEM.since(lastActivity);
    }

    /** Whether its last write has failed in a way that it will try again. */
    boolean isRetryDue() {
        return retryDue;
    }

    boolean hasWritten() {
        return written;
    }

    /** Otherwise the next life would wait until the dead leader's Lease has run out. */
    void freeLocks() {
        for (String lock : locks) {
            try {
                front.sendAside(Request.write("DELETE", lock, Request.JSON, Json.object()))
                        .close();
            } catch (ApiException e) {
                if (e.code() != 404) {
                    throw e;
                }
            }
        }
    }
}
