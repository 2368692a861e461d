package dev.watchkeeper.transport.internal.http;

import java.util.List;

/** A call that leaves to another whatever it does not change. */
public abstract class ForwardingCall implements Call {
    protected abstract Call delegate();

    @Override
    public int status() {
        return delegate().status();
    }

    @Override
    public List<String> warnings() {
        return delegate().warnings();
    }

    @Override
    public boolean hasNewCredentials() {
        return delegate().hasNewCredentials();
    }

    @Override
    public void abandon() {
        delegate().abandon();
    }

    @Override
    public void close() {
        delegate().close();
    }
}
