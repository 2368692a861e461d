package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.Transport;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;

/** One replica's connection to one server, with its delays and faults. */
record Link(Replica replica, Server server, Faults faults, TurnScheduler time) implements Transport {
    private record Failing(ApiException failure) implements Call {
        @Override
        public int status() {
            return failure.code();
        }

        @Override
        public <R> R read(Reader<R> reader) {
            throw failure;
        }
    }

    @Override
    public Call send(Request request) {
        boolean lease = isElection(request);
        Request admitted;
        try {
            if (!lease && time.random().nextInt(4) == 0) {
                time.sleep(Duration.ofMillis(time.random().nextInt(60)));
            }
            check(request);
            admitted = new Admission(replica.hub, server, faults).admit(request);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return new Failing(unanswered("interrupted"));
        } catch (ApiException e) {
            return new Failing(e);
        }
        if (request.path().contains("/events")) {
            return new Failing(new ApiException(404, "NotFound", "Events are not kept", Duration.ZERO));
        }
        boolean write = !request.method().equals("GET");
        replica.hub.writes += write && !lease && !request.path().contains("dryRun") ? 1 : 0;
        server.requester = replica;
        Call call;
        try {
            call = server.memory.send(admitted);
        } finally {
            server.requester = null;
        }
        if (write
                && !lease
                && faults.has(Action.LOSE_ANSWERS, replica.name)
                && time.random().nextBoolean()) {
            return new Failing(unanswered("the answer was lost"));
        }
        return request.path().contains("watch=true") ? watch(request, call) : call;
    }

    private static boolean isElection(Request request) {
        return request.path().contains("/default/leases");
    }

    private void check(Request request) {
        String path = request.path();
        if (replica.isDead()
                || faults.has(Action.MEMBER_DOWN, server.name)
                || (isElection(request) && faults.has(Action.CUT_LEASES, replica.name))) {
            throw unanswered("connection refused");
        }
        if ((path.contains("/namespaces/far/") && faults.has(Action.REVOKE_NAMESPACE, server.name))
                || (path.contains("/secrets") && faults.has(Action.REVOKE_OPTIONAL_KIND, server.name))) {
            throw new ApiException(403, "Forbidden", request + " is forbidden", Duration.ZERO);
        }
    }

    private static ApiException unanswered(String why) {
        return new ApiException(0, "", why, Duration.ZERO);
    }

    /** A fault that began meanwhile breaks the watch before it delivers anything more. */
    private Call watch(Request request, Call call) {
        String path = request.path().substring(0, request.path().indexOf('?'));
        String subject = replica.name + path.substring(path.lastIndexOf('/') + 1);
        return new Call() {
            @Override
            public int status() {
                return call.status();
            }

            @Override
            public <R> R read(Reader<R> reader) {
                return call.read(body -> reader.read(new FilterInputStream(body) {
                    @Override
                    public int read(byte[] into, int offset, int length) throws IOException {
                        int count = super.read(into, offset, length);
                        long lag = faults.remaining(Action.LAG_WATCHES, subject);
                        try {
                            if (lag > 0) {
                                time.sleep(Duration.ofNanos(lag));
                            }
                        } catch (InterruptedException e) {
                            throw new InterruptedIOException();
                        }
                        check(request);
                        return count;
                    }
                }));
            }
        };
    }
}
