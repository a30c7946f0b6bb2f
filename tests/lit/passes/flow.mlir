// RUN: tla-opt %s --flow-prune --flow-hoist --canonicalize | FileCheck %s

ascend.kernel "k" {
  ascend.function "f" attributes {kind = "simd"} {
  // CHECK: ^bb0([[N:%.*]]: i64, [[OUT:%.*]]: i64):
  ^bb0(%n: i64, %out: i64):
    %0 = ascend.constant 0
    %1 = ascend.constant 1
    // Of three carried values one never changes and one is never read. The square is invariant,
    // but a division that may fault stays where it is.
    // CHECK: [[SQUARE:%.*]] = ascend.do mul type = i32, a = [[N]], b = [[N]]
    // CHECK-NEXT: [[SUM:%.*]] = flow.for {{.*}} carry(%{{[0-9]+}} : i64) -> i64
    // CHECK-NEXT: ^bb0(%{{.*}}: i64, [[BEFORE:%.*]]: i64):
    // CHECK-NEXT: [[PART:%.*]] = ascend.do div type = i32, a = [[SQUARE]], b = [[N]]
    // CHECK-NEXT: ascend.do add type = i32, a = [[BEFORE]], b = [[PART]]
    // CHECK-NEXT: flow.yield
    %r:3 = flow.for %0 to %n step %1 : i64 carry(%0, %n, %0 : i64, i64, i64) -> i64, i64, i64 {
    ^bb0(%i: i64, %sum: i64, %same: i64, %unread: i64):
      %square = ascend.do mul type = i32, a = %same, b = %same
      %part = ascend.do div type = i32, a = %square, b = %n
      %next = ascend.do add type = i32, a = %sum, b = %part
      %more = ascend.do add type = i32, a = %unread, b = %i
      flow.yield %next, %same, %more : i64, i64, i64
    }
    // CHECK: ascend.do store type = i32, memory = ub, dst = [[OUT]], value = [[SUM]]
    ascend.do store type = i32, memory = ub, dst = %out, value = %r#0
  }

  // Folding uses the chip's arithmetic: -7 / 2 truncates, and 127 + 1 wraps in 8 bits.
  // CHECK-LABEL: ascend.function "g"
  // CHECK-DAG: [[QUOTIENT:%.*]] = ascend.constant -3
  // CHECK-DAG: [[WRAPPED:%.*]] = ascend.constant -128
  // CHECK: ascend.do print format = 0, values = ([[QUOTIENT]], [[WRAPPED]])
  ascend.function "g" attributes {kind = "vector"} {
    %minus7 = ascend.constant -7
    %1 = ascend.constant 1
    %2 = ascend.constant 2
    %127 = ascend.constant 127
    %quotient = ascend.do div type = i32, a = %minus7, b = %2
    %wrapped = ascend.do add type = i8, a = %127, b = %1
    ascend.do print format = 0, values = (%quotient, %wrapped)
  }
}
