/** The Widget operator. */
@NullMarked
package com.example.widget;

import org.jspecify.annotations.NullMarked;
