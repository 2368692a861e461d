package dev.watchkeeper.transport.internal.http;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.TokenBucket;
import java.time.Duration;

/** Makes requests wait for the client's own rate limit. Watches and Lease renewals pass. */
public record RateLimitedTransport(Transport next, TokenBucket bucket, RequestObserver observer, Clock clock)
        implements Transport {
    @Override
    public Call send(Request request) {
        if (request.limited()) {
            long wait = bucket.reserve();
            try {
                clock.sleep(Duration.ofNanos(wait));
            } catch (InterruptedException e) {
                throw Failures.interrupted(request);
            }
            observer.throttled(request.method(), wait);
        }
        return next.send(request);
    }

    @Override
    public void close() {
        next.close();
    }
}
