% Spends its time in `innermost`, called from `middle`, called from `outermost`, in a process of its
% own. `innermost` also calls into the runtime, and makes garbage.
-module(hot).
-export([main/0]).

innermost(0, Sum) -> Sum;
innermost(Count, Sum) when Count rem 16 == 0 ->
    innermost(Count - 1, Sum + erlang:phash2({Count, Sum}, 7));
innermost(Count, Sum) -> innermost(Count - 1, (Sum * 31 + Count) band 16#ffff).

middle(0) -> 0;
middle(Rounds) -> innermost(10000, 0) bxor middle(Rounds - 1).

outermost(Until) ->
    middle(1),
    {Used, _} = statistics(runtime),
    if Used < Until -> outermost(Until); true -> done end.

main() ->
    {Used, _} = statistics(runtime),
    {_, Watch} = spawn_monitor(fun() -> done = outermost(Used + 1000), ok end),
    receive {'DOWN', Watch, _, _, normal} -> halt() end.
