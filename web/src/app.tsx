import { useAnswer } from "./parts/answers";
import { Header } from "./parts/header";
import { Answered } from "./parts/notices";
import { usePage } from "./parts/session";
import { TracePage } from "./trace_page";
import { FolderView } from "./views/folder";

export function App() {
  const { trace } = usePage().state;
  const listing = useAnswer("traces", { brief: 1 });
  if (!listing.value) {
    return (
      <>
        <Header />
        <Answered answer={listing} doing="Opening">
          {() => null}
        </Answered>
      </>
    );
  }
  const inFolder = listing.value.folder !== null;
  return inFolder && !trace ? <FolderView /> : <TracePage key={trace} inFolder={inFolder} />;
}
